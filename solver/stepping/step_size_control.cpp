#include "solver/stepping/step_size_control.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dapple {

Window StepSizeControl::next_window(const Moment& from, const Moment& limit, Step most_steps,
                                    const Clock& clock) const {
    const double first = std::floor(from.offset / size);
    double steps = 1;
    if (first * size == from.offset) {
        steps = std::min(
            {static_cast<double>(std::min(window_steps, most_steps)), std::floor(steps_between(from, limit) / size)});
        // The next window can then have twice the step.
        if (steps > 1 && std::fmod(first + steps, 2) != 0) --steps;
        steps = std::max(steps, 1.0);
    }
    const Moment end = std::min(
        limit, clock.later({from.step}, std::max((first + steps) * size, std::nextafter(from.offset, INFINITY))));
    return {end, static_cast<Step>(steps), steps_between(from, end) / steps};
}

// A long step can pass over all that follows a break, and still end in the right state. What is read inside it is then
// wrong.
void StepSizeControl::restart(double rate) {
    constexpr double resolved = 0.25;
    largest_accepted = 0;
    window_steps = 1;
    if (rate * size <= resolved) return;
    size = std::exp2(std::floor(std::log2(resolved / rate)));
    wait = wait_after_failure = 0;
}

void StepSizeControl::accept(const Window& window, const Room& room) {
    constexpr double growth_margin = 1.5, crawl = 1e-7, most_doublings = 4;
    largest_accepted = std::max(largest_accepted, window.step);
    crawling_steps = window.step < crawl * largest_accepted ? crawling_steps + window.steps : 0;
    // A step that was cut far short says little of a whole one.
    if (window.step < size / 2) return;
    if (std::exchange(has_grown, false)) wait_after_failure /= 2;
    wait = std::max<Step>(wait - window.steps, 0);
    double error = growth_margin * room.error * std::pow(size / window.step, room.power);
    if (error < 1 && 2 * window.steps > window_steps && window_steps < room.most_steps) {
        window_steps *= 2;
        error *= std::sqrt(2.0);
    }
    const double doublings =
        std::floor(std::min({most_doublings, -std::log2(error) / room.power, std::log2(room.largest_size / size)}));
    if (wait > 0 || doublings < 1) return;
    size *= std::exp2(doublings);
    has_grown = true;
}

void StepSizeControl::reject(const Window& window, double error, int power) {
    constexpr double most_halvings = 3;
    constexpr Step longest_wait = 32;
    if (std::exchange(has_grown, false))
        wait = wait_after_failure = std::min(2 * wait_after_failure + 2 * window.steps, longest_wait * window.steps);
    const double halvings = std::clamp(std::ceil(std::log2(error) / power), 1.0, most_halvings);
    size = std::exp2(std::ceil(std::log2(window.step)) - halvings);
    window_steps = std::max<Step>(window_steps / 2, 1);
}

bool StepSizeControl::is_shortest(double length, const Moment& from, const Clock& clock, double least_time) {
    return length <=
           std::max({0x1p-46 * from.offset, 0x1p-46 * std::abs(clock.time(from)) / clock.dt, least_time / clock.dt});
}

}  // namespace dapple
