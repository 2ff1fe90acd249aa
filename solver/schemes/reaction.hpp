#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// By the model's own species, the remainder without a reaction that is split off.
std::vector<NodeId> transport_terms(Planning& planning);

/// Sets the plan's reaction to half steps of the terms that are split off, with no noise. Returns all that it computes.
std::vector<NodeId> plan_reaction(Planning& planning);

/// Adds a pass that does nothing else.
PassId plan_reaction_pass(Planning& planning);

}  // namespace dapple
