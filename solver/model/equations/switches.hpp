#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

// A switch is a comparison, or another operation that jumps, of a formula of time alone. Steps end where one changes.

/// The switches in some formulas, inner ones first.
std::vector<NodeId> find_switches(const Graph& graph, const std::vector<NodeId>& roots);

/// Throws TermError for an operation that jumps in time, at moments that no search can find.
void check_switches_can_be_located(const Problem& problem, NodeId rate);

}  // namespace dapple
