#pragma once

#include "solver/formula/algebra.hpp"

namespace dapple {

/// Solves a small linear system at each point. Each row holds its coefficients, and last its right side. An unknown
/// that no equation decides is 0.
std::vector<Formula> solve_by_elimination(const std::vector<std::vector<Formula>>& rows);

}  // namespace dapple
