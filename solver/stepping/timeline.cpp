#include "solver/stepping/timeline.hpp"

#include <algorithm>
#include <bit>
#include "solver/support/hash.hpp"

namespace dapple {

std::optional<double> Timeline::next_switch(const RunPosition& position, const Moment& horizon) {
    if (!switches_.has_switches()) return std::nullopt;
    const double limit = problem_.clock.time(horizon);
    return switches_.next(position.last_switch + switches_.margin(position.last_switch),
                          limit + 8 * switches_.margin(limit));
}

Moment Timeline::moment_of_switch(double time) const {
    const Clock& clock = problem_.clock;
    if (clock.is_automatic) return {0, (time - clock.start) / clock.dt};
    Step step = clock.nearest_step(time);
    if (std::abs(clock.time(step) - time) <= 2 * switches_.margin(std::max(std::abs(time), std::abs(clock.start))))
        return {step};
    if (clock.time(step) > time) --step;
    return {step, (time - clock.time(step)) / clock.dt};
}

Moment Timeline::next_break(const RunPosition& position, const Moment& horizon) {
    const Moment event = problem_.next_event_after(position.moment);
    const std::optional<double> time = next_switch(position, std::min(event, horizon));
    return time ? std::min(event, moment_of_switch(*time)) : event;
}

void Timeline::pass_switches(RunPosition& position) {
    while (const std::optional<double> time = next_switch(position, position.moment)) {
        if (moment_of_switch(*time) > position.moment) return;
        position.last_switch = *time;
    }
}

Interval Timeline::times_until(const RunPosition& position, const Moment& end) {
    if (!switches_.has_switches()) return {};
    const std::optional<double> next = next_switch(position, end);
    return {position.last_switch + switches_.margin(position.last_switch),
            next ? *next - switches_.margin(*next) : INFINITY};
}

Stretch Timeline::whole_steps(const RunPosition& position, Step count) {
    const Step first = position.moment.step;
    return {
        problem_.clock.start, problem_.clock.dt, first, count, problem_.seed, times_until(position, {first + count})};
}

Stretch Timeline::steps_to(const RunPosition& position, const Moment& end, Step count) {
    const Moment& from = position.moment;
    if (count == 1 && from.offset == 0 && end == Moment{from.step + 1}) return whole_steps(position, 1);
    // Parts of a step have no number, so each draws its noise with a seed of its own.
    const std::uint64_t seed = hash_combine(hash_combine(problem_.seed, static_cast<std::uint64_t>(from.step)),
                                            std::bit_cast<std::uint64_t>(from.offset));
    return {problem_.clock.time(from),
            steps_between(from, end) / static_cast<double>(count) * problem_.clock.dt,
            0,
            count,
            seed,
            times_until(position, end)};
}

Stretch Timeline::halves_to(const RunPosition& position, const Moment& end, Step count) {
    Stretch halves = steps_to(position, end, 2 * count);
    halves.are_halves = true;
    return halves;
}

std::optional<FeatureCheck::Feature> Timeline::first_feature(const RunPosition& position, const Window& window) {
    if (!features_.has_forcing()) return std::nullopt;
    const Clock& clock = problem_.clock;
    return features_.first_in_forcing(clock.time(position.moment), window.step * clock.dt, window.steps,
                                      times_until(position, window.end), false);
}

// It scans fixed blocks of steps, so that what it finds does not depend on where the run has stopped.
Step Timeline::next_doubtful_step(const RunPosition& position) {
    constexpr Step block_steps = 4096;
    if (!features_.has_forcing()) return never;
    const Step step = position.moment.step, block = step / block_steps, end = (block + 1) * block_steps;
    auto& [scanned_block, scanned_switch, found] = scanned_;
    const bool is_same_block = scanned_block == block && scanned_switch == position.last_switch;
    if (!is_same_block) found = block * block_steps - 1;
    const Interval times = times_until(position, {end});
    Step next = found;
    while (next++ < step) {
        const auto feature =
            features_.first_in_forcing(problem_.clock.time(next), problem_.clock.dt, end - next, times, true);
        next = found = feature ? next + feature->step : end;
    }
    scanned_block = block, scanned_switch = position.last_switch;
    return found;
}

}  // namespace dapple
