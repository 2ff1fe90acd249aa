#include "solver/stepping/integrator_state.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <numeric>
#include "solver/model/identity.hpp"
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

/// Calls `visit(name, value)`, with a name again for each species. Checkpoints hold the names, so they must not change.
template <class Visit>
void each_number(const Problem& problem, IntegratorState& state, const Visit& visit) {
    for (const auto& [name, own] :
         {std::pair<std::string, RunPosition*>("position", &state.position), {"sound", &state.sound}}) {
        visit(name + ".step", own->moment.step);
        visit(name + ".offset", own->moment.offset);
        visit(name + ".steps_taken", own->steps_taken);
        visit(name + ".last_switch", own->last_switch);
    }
    visit("is_controlled", state.is_controlled);
    visit("first_unsafe_time", state.first_unsafe_time);
    visit("branch_steps", state.branch_steps);
    visit("stiffness", state.stiffness);
    visit("review.next", state.next_review);
    visit("review.last", state.last_review);
    visit("review.occasion", state.occasion);
    visit("history.stride", state.history.stride);
    state.size.each_number(visit);
    state.watch.each_number(visit);
    state.steady.each_number(visit);
    state.costs.each_number(visit);
    for (const std::size_t s : species_by_name(problem)) {
        visit("species.low", state.sizes[s].so_far.low);
        visit("species.high", state.sizes[s].so_far.high);
        visit("species.present_low", state.sizes[s].present.low);
        visit("species.present_high", state.sizes[s].present.high);
        visit("species.peak", state.watch.species[s].peak.change);
        visit("species.peak_step", state.watch.species[s].peak.step);
        visit("species.checked", state.watch.species[s].checked);
        visit("species.pace", state.paces[s]);
        visit("species.lost_level", state.lost_levels[s]);
    }
    std::map<std::uint64_t, int> repeats;
    const std::vector<NodeId> bounded = problem.bounded_coefficients();
    for (std::size_t i = 0; i < bounded.size(); ++i) {
        if (problem.graph[bounded[i]].is_constant()) continue;
        const std::uint64_t hash = structure_hash(problem, {bounded[i]});
        visit(fmt::format("bound.{:016x}.{}", hash, repeats[hash]++), state.coefficients.at(i));
    }
    for (StepHistory::Sample& sample : state.history.samples) {
        visit("history.times", sample.time);
        visit("history.steps_taken", sample.steps_taken);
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
    : is_controlled(problem.step_control == StepControl::adaptive),
      sizes(problem.species.size()),
      paces(sizes.size()),
      lost_levels(sizes.size(), -INFINITY) {
    watch.species.resize(sizes.size());
    forget_coefficients(problem);
}

void IntegratorState::forget_coefficients(const Problem& problem) {
    coefficients.clear();
    for (const NodeId id : problem.bounded_coefficients()) {
        const Node& node = problem.graph[id];
        coefficients.push_back(!node.is_constant() ? NAN : std::isfinite(node.value) ? std::max(node.value, 0.0) : 0);
    }
}

StoredSteps IntegratorState::stored(const Problem& problem, double shown_offset) const {
    IntegratorState copy = *this;
    StoredSteps stored{{"shown_offset", {shown_offset}}};
    each_number(problem, copy,
                [&](const std::string& name, auto value) { stored[name].push_back(static_cast<double>(value)); });
    return stored;
}

bool IntegratorState::is_in(const StoredSteps& stored) { return stored.contains("shown_offset"); }

std::pair<IntegratorState, double> IntegratorState::from_stored(const Problem& problem, const StoredSteps& stored) {
    IntegratorState state(problem);
    if (stored.contains("history.times")) state.history.samples.resize(stored.at("history.times").size());
    std::map<std::string, std::size_t> taken;
    const auto take = [&]<class Value>(const std::string& name, Value& value) {
        const auto numbers = stored.find(name);
        if (numbers == stored.end()) return;
        if (taken[name] == numbers->second.size())
            throw InputError("the stored state of the steps is that of another problem");
        value = static_cast<Value>(numbers->second[taken[name]++]);
    };
    double shown_offset = 0;
    take("shown_offset", shown_offset);
    each_number(problem, state, take);
    return {std::move(state), shown_offset};
}

}  // namespace dapple
