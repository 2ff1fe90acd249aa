#pragma once

#include "solver/runtime/batch.hpp"
#include "solver/simulation.hpp"

namespace dapple {

/// As advance_towards() for each simulation and its target, in shared launches. They must be on one connection. Returns
/// for each the divergence that ended it, if any.
std::vector<std::optional<Divergence>> advance_together(Batch& batch, const std::vector<Simulation*>& members,
                                                        const std::vector<Step>& targets, Step most_steps = never);

}  // namespace dapple
