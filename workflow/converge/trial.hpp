#pragma once

#include "solver/simulation.hpp"

namespace dapple {

using State = std::vector<HostField<double>>;

/// Runs a problem from a state, or with none from its formulas. At each stop it calls `inspect`, with a state that no
/// retreat takes back.
void run_trial(const Problem& problem, const DeviceRequest& request, const State& start, const std::vector<Step>& stops,
               Listener& listener, const std::function<void(std::size_t stop, Simulation&)>& inspect);

State read_state(Simulation& simulation);

}  // namespace dapple
