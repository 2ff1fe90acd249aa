#pragma once

#include "solver/simulation.hpp"

namespace dapple {

/// By species.
using State = std::vector<HostField<double>>;

/// Runs a problem and writes nothing. `inspect` gets the state at each of the rising `stops`.
/// It starts from `start`, which holds the events of step 0 already, or from the formulas if that is empty.
void run_trial(const Problem& problem, const DeviceRequest& request, const State& start, const std::vector<Step>& stops,
               Listener& listener, const std::function<void(std::size_t stop, State)>& inspect);

}  // namespace dapple
