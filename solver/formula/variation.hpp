#pragma once

#include "solver/formula/algebra.hpp"

namespace dapple {

/// How the integral of a density changes with a species at each point: Euler and Lagrange's formula, to any order and
/// with non-local terms. Terms at walls are left out. The formulas are as parsed. Throws TermError.
Formula variational_derivative(Graph& graph, NodeId density, NodeId species, std::size_t dimensions, bool is_radial);

}  // namespace dapple
