#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

// What a rate does at its walls. The formulas are as parsed.

/// A sine series has no curvature at its wall, so it has the slope there only to first order if the solution has some.
bool is_curved_at_held_wall(Problem& problem, const Species& species, NodeId rate);

/// A drift such as v(x)*ddx(u) whose speed is not zero at a no-flux wall; that is its term.
std::optional<NodeId> find_ambiguous_drift(Problem& problem, const Species& species, NodeId rate);

}  // namespace dapple
