#include "solver/stepping/step_size_control.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dapple {
namespace {

/// All sizes near this one are multiples of it.
double unit_of(double size, const Clock& clock) {
    return std::exp2(std::floor(std::log2(size))) / (clock.is_automatic ? 4 : 1);
}

double size_below(double size, const Clock& clock) { return size - std::fmod(size, unit_of(size, clock)); }

}  // namespace

// Steps that rounding made unequal would each need their coefficients, so after a break one step returns to a multiple.
Window StepSizeControl::next_window(const Moment& from, const Moment& limit, Step most_steps,
                                    const Clock& clock) const {
    double start = from.offset - std::fmod(from.offset, unit_of(size, clock));
    double steps = std::min(
        {static_cast<double>(std::min(window_steps, most_steps)), std::floor(steps_between(from, limit) / size)});
    if (clock.is_automatic && from.offset + steps * size - from.offset == steps * size) start = from.offset;
    // The next window can then have twice the step.
    if (!clock.is_automatic && steps > 1 && std::fmod(start / size + steps, 2) != 0) --steps;
    if (start != from.offset || steps < 1) steps = 1;
    const Moment end = std::min(
        limit, clock.later({from.step}, std::max(start + steps * size, std::nextafter(from.offset, INFINITY))));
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

void StepSizeControl::accept(const Window& window, const Room& room, const Clock& clock) {
    constexpr double crawl = 1e-7, most_growth = 16, near_failure = 0.8;
    const double growth_margin = clock.is_automatic ? 2 : 1.5;
    largest_accepted = std::max(largest_accepted, window.step);
    crawling_steps = window.step < crawl * largest_accepted ? crawling_steps + window.steps : 0;
    // A step that was cut far short says little of a whole one.
    if (window.step < size / 2) return;
    if (std::exchange(has_grown, false)) wait_after_failure /= 2;
    wait = std::max<Step>(wait - window.steps, 0);
    double error = growth_margin * room.error * std::pow(size / window.step, room.power);
    // Steps that can still grow fast are not worth repeating.
    const bool is_settled = !clock.is_automatic || wait > 0 || error * std::pow(most_growth, room.power) > 1 ||
                            most_growth * size > room.largest_size;
    if (is_settled && error < 1 && 2 * window.steps > window_steps && window_steps < room.most_steps) {
        window_steps *= 2;
        error *= std::sqrt(2.0);
    }
    const double next = size_below(
        std::min(size * std::min(most_growth, std::pow(error, -1.0 / room.power)), room.largest_size), clock);
    // An error of 1 is one that a shorter step would not lessen.
    if (clock.is_automatic && room.error > near_failure && room.error < 1) size = std::clamp(next, size / 2, size);
    if (wait > 0 || !(next > size)) return;
    size = next;
    has_grown = true;
}

void StepSizeControl::reject(const Window& window, double error, int power, const Clock& clock) {
    constexpr double least_share = 0.125;
    constexpr Step longest_wait = 32;
    if (std::exchange(has_grown, false))
        wait = wait_after_failure = std::min(2 * wait_after_failure + 2 * window.steps, longest_wait * window.steps);
    const double share = std::max(least_share, std::pow(clock.is_automatic ? 2 * error : error, -1.0 / power));
    size = size_below(
        clock.is_automatic ? share * window.step : std::min(share, 0.5) * std::exp2(std::ceil(std::log2(window.step))),
        clock);
    window_steps = std::max<Step>(window_steps / 2, 1);
}

bool StepSizeControl::is_shortest(double length, const Moment& from, const Clock& clock, double least_time) {
    return length <=
           std::max({0x1p-46 * from.offset, 0x1p-46 * std::abs(clock.time(from)) / clock.dt, least_time / clock.dt});
}

}  // namespace dapple
