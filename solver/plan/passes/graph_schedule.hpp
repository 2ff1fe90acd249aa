#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Cuts an operator graph into passes, and adds them to the plan.
std::vector<PassId> schedule_graph(Planning& planning, const FormulaPass& common,
                                   const std::vector<GraphResult>& results);

}  // namespace dapple
