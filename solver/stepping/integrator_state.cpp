#include "solver/stepping/integrator_state.hpp"

#include <algorithm>
#include <numeric>
#include "solver/support/errors.hpp"

namespace dapple {
namespace {

/// By name, since a run may be continued with its species in another order.
std::vector<std::size_t> species_by_name(const Problem& problem) {
    std::vector<std::size_t> order(problem.species.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t s) { return problem.species[s].name; });
    return order;
}

/// All but the samples of the history, whose count varies.
template <class Visit>
void each_number_of_steps(const Problem& problem, IntegratorState& state, const Visit& visit) {
    for (RunPosition* own : {&state.position, &state.sound})
        visit(own->moment.step, own->moment.offset, own->steps_taken, own->last_switch);
    visit(state.is_controlled, state.first_unsafe_time, state.history.stride);
    state.size.each_number(visit);
    state.watch.each_number(visit);
    for (const std::size_t s : species_by_name(problem)) {
        StepWatch::Changes& changes = state.watch.species[s];
        visit(state.sizes[s].so_far.low, state.sizes[s].so_far.high, changes.peak.change, changes.peak.step,
              changes.checked);
    }
}

template <class Visit>
void each_number_of_windows(const Problem& problem, IntegratorState& state, const Visit& visit) {
    visit(state.size.window_steps, state.branch_steps, state.stiffness);
    for (const std::size_t s : species_by_name(problem))
        visit(state.sizes[s].present.low, state.sizes[s].present.high, state.paces[s], state.lost_levels[s]);
}

auto appending_to(std::vector<double>& numbers) {
    return [&numbers](const auto&... values) { (numbers.push_back(static_cast<double>(values)), ...); };
}

auto taking_from(std::span<const double>& numbers) {
    return [&numbers]<class... Values>(Values&... values) {
        if (numbers.size() < sizeof...(values))
            throw InputError("the stored state of the steps is that of another problem");
        ((values = static_cast<Values>(numbers[0]), numbers = numbers.subspan(1)), ...);
    };
}

}  // namespace

void StepHistory::add(double time, Step steps_taken) {
    constexpr std::size_t most_samples = 512;
    const auto count = static_cast<double>(steps_taken);
    if (!samples.empty() && count < samples.back().steps_taken + stride) return;
    samples.push_back({time, count});
    if (samples.size() <= most_samples) return;
    for (std::size_t i = 0; i <= most_samples / 2; ++i) samples[i] = samples[2 * i];
    samples.resize(most_samples / 2 + 1);
    stride = std::max(2 * stride, (count - samples[0].steps_taken) / most_samples);
}

IntegratorState::IntegratorState(const Problem& problem)
    : is_controlled(problem.step_control == StepControl::adaptive),
      sizes(problem.species.size()),
      paces(sizes.size()),
      lost_levels(sizes.size(), -INFINITY) {
    watch.species.resize(sizes.size());
}

StoredSteps IntegratorState::stored(const Problem& problem, double shown_offset) const {
    IntegratorState copy = *this;
    std::vector<double> steps{shown_offset}, windows;
    each_number_of_steps(problem, copy, appending_to(steps));
    for (const auto& [time, steps_taken] : history.samples) appending_to(steps)(time, steps_taken);
    each_number_of_windows(problem, copy, appending_to(windows));
    return {{steps_part, steps}, {windows_part, windows}};
}

std::pair<IntegratorState, double> IntegratorState::from_stored(const Problem& problem, const StoredSteps& stored) {
    IntegratorState state(problem);
    double shown_offset = 0;
    std::span<const double> numbers = stored.at(steps_part);
    taking_from(numbers)(shown_offset);
    each_number_of_steps(problem, state, taking_from(numbers));
    for (; numbers.size() > 1; numbers = numbers.subspan(2)) state.history.samples.push_back({numbers[0], numbers[1]});
    // A checkpoint may lack this part, and then starts with a window of one step.
    for (SpeciesSize& size : state.sizes) size.present = size.so_far;
    if (stored.contains(windows_part))
        each_number_of_windows(problem, state, taking_from(numbers = stored.at(windows_part)));
    return {std::move(state), shown_offset};
}

}  // namespace dapple
