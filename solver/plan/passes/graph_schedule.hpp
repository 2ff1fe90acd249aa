#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

std::vector<NodeId> values_of(const std::vector<GraphResult>& results);

/// Cuts an operator graph that runs outside any step into passes, and adds them to the plan.
/// Its constants serve the `other_formulas` too.
OperatorGraph plan_operator_graph(Planning& planning, const std::vector<GraphResult>& results,
                                  std::vector<NodeId> other_formulas = {});

/// The same for a part of every step. The plan must have its stepping scalars by then.
std::vector<Launch> plan_stepping_graph(Planning& planning, const std::vector<GraphResult>& results);

}  // namespace dapple
