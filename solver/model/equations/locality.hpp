#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

// Where a transform goes wrong since it is not local. The formulas are as parsed, and each answer is a reason in words.

/// A diffusivity that jumps or vanishes; a jump that a variable diffusivity, or drift that outruns diffusion, would
/// make ring.
std::optional<std::string> find_rough_transport(Problem& problem, std::size_t species, NodeId rate,
                                                const std::vector<NodeId>& initial_values);

/// A sine series has no curvature at its wall, so it has the slope there only to first order if the solution has some.
bool is_curved_at_held_wall(Problem& problem, const Species& species, NodeId rate);

/// A drift such as v(x)*ddx(u) whose speed is not zero at a no-flux wall; that is its term.
std::optional<NodeId> find_ambiguous_drift(Problem& problem, const Species& species, NodeId rate);

}  // namespace dapple
