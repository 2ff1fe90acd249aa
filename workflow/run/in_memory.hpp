#pragma once

#include "solver/simulation.hpp"

// For commands that need a run's state, and none of its files.
namespace dapple {

/// Not yet started. Its kernels are shared with all else that uses its connection.
std::unique_ptr<Simulation> simulate_in_memory(const Problem& problem, const DeviceRequest& devices,
                                               Listener& listener);

/// Or to a steady state, if that is the end. It says what a run would.
void run_to_step(Simulation& simulation, Step end, Listener& listener);

}  // namespace dapple
