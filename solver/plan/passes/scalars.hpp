#pragma once

#include "solver/plan/plan.hpp"

// The parts of formulas that are the same at every point, which the host computes.
namespace dapple {

/// Whether a kernel holds this node as a literal.
bool is_literal(const Node& node);

/// For kernels that run at one time, so that formulas of time count as constants. With `holds_numbers`
/// the table takes the literals too, so that formulas which differ only in those share a kernel.
ScalarTable plan_constants(Planning& planning, const std::vector<NodeId>& roots, bool holds_numbers = false);

/// Sets the plan's constants, timed table and window, for all that steps compute.
void plan_stepping_scalars(Planning& planning, std::vector<NodeId> roots);

}  // namespace dapple
