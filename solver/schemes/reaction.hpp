#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Sets the plan's reaction to half steps of these pointwise rates, with no noise. Returns all that it computes.
std::vector<NodeId> plan_reaction(Planning& planning, const std::vector<NodeId>& rates);

/// Adds a pass that does nothing else.
PassId plan_reaction_pass(Planning& planning);

}  // namespace dapple
