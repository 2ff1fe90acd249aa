#include "solver/stepping/integrator_state.hpp"

#include "solver/model/histories.hpp"
#include "solver/support/errors.hpp"

namespace dapple {
namespace {

/// All but the samples of the history, whose count varies.
template <class Visit>
void each_state_number(const Problem& problem, IntegratorState& state, const Visit& visit) {
    for (RunPosition* own : {&state.position, &state.sound})
        visit(own->moment.step, own->moment.offset, own->steps_taken, own->last_switch);
    visit(state.is_controlled, state.first_unsafe_time, state.history.stride);
    state.size.each_number(visit);
    state.watch.each_number(visit);
    // By name, since a run may be continued with its species in another order.
    std::map<std::string, std::size_t> by_name;
    for (const Species& species : problem.species) by_name.emplace(species.name, by_name.size());
    for (const auto& [name, s] : by_name) {
        StepWatch::Changes& changes = state.watch.species[s];
        visit(state.norm.ranges[s].low, state.norm.ranges[s].high, changes.peak.change, changes.peak.step,
              changes.checked);
    }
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
    : is_controlled(problem.step_control == StepControl::adaptive), norm(error_weights(problem), problem.precision) {
    watch.species.resize(problem.species.size());
}

std::vector<double> IntegratorState::to_numbers(const Problem& problem) const {
    std::vector<double> numbers;
    IntegratorState copy = *this;
    each_state_number(problem, copy,
                      [&](const auto&... values) { (numbers.push_back(static_cast<double>(values)), ...); });
    for (const auto& [time, steps_taken] : history.samples) numbers.insert(numbers.end(), {time, steps_taken});
    return numbers;
}

IntegratorState IntegratorState::from_numbers(const Problem& problem, std::span<const double> numbers) {
    IntegratorState state(problem);
    if (numbers.size() < state.to_numbers(problem).size())
        throw InputError("the stored state of the steps is that of another problem");
    std::size_t next = 0;
    each_state_number(problem, state, [&]<class... Values>(Values&... values) {
        ((values = static_cast<Values>(numbers[next++])), ...);
    });
    for (; next + 1 < numbers.size(); next += 2) state.history.samples.push_back({numbers[next], numbers[next + 1]});
    return state;
}

}  // namespace dapple
