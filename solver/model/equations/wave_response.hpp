#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

// A formula answers a fine wave exp(i k.x) in a species with a polynomial in i k. Its coefficients are pointwise
// formulas: that of the second power is a diffusivity, and that of the first a speed.

/// The highest power; negative if the formula does not hold the species.
int derivative_order(const Graph& graph, NodeId formula, NodeId species);

struct SpeciesOrder {
    int highest = -1;
    int bare = -1;  ///< The highest in the terms where no other derivative is a factor.
};
/// The same for all of so many species at once.
std::vector<SpeciesOrder> derivative_orders(const Graph& graph, NodeId formula, std::size_t count);

/// Of one power, for waves in a direction of length 1.
Formula wave_coefficient(Graph& graph, NodeId formula, NodeId species, int order,
                         const std::array<double, 3>& direction);

/// The greatest along the axes and the diagonals: of its magnitude, or else with the sign that damps.
Formula greatest_coefficient(Problem& problem, NodeId formula, NodeId species, int order, bool takes_magnitude);

}  // namespace dapple
