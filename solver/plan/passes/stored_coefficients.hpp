#pragma once

#include "solver/plan/plan.hpp"

// What depends only on position, inputs and parameters is computed once, into fields of its own, where reading those
// is cheaper. The choice rests on the formulas alone, so it is the same on any devices.
namespace dapple {

/// The same formulas, reading such fields. Their slopes by the species stay right, but not those by anything else.
/// Where a stencil is linear in the species, each neighbour's whole weight may become a field.
Formulas with_stored_coefficients(Planning& planning, Formulas formulas);
std::vector<NodeId> with_stored_coefficients(Planning& planning, const std::vector<NodeId>& formulas);

/// With the formulas of those fields in their place again.
std::vector<NodeId> without_stored_coefficients(Planning& planning, std::vector<NodeId> formulas);

/// Sets the plan's `coefficients`, once no more are stored.
void plan_stored_coefficients(Planning& planning);

}  // namespace dapple
