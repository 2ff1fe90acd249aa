#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// Sets `can_regrow` for each species that may multiply from a trace, by itself or in a cycle with others, at any
/// place and time. It errs towards yes, which costs only steps. The rates are as parsed.
void find_regrowing_species(Problem& problem, const std::vector<NodeId>& rates);

}  // namespace dapple
