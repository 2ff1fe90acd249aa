#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// Finds the species that their equations keep from ever being negative, and sets `is_nonnegative`. Rounding and the
/// ripples of a series still take them below 0, so every root, fractional power, logarithm and denominator in the
/// problem's formulas then gets them without their sign. The rates are as parsed, one for each species.
void guard_nonnegative_species(Problem& problem, const std::vector<NodeId>& rates);

/// The same finding by itself, by species. It leaves the problem as it was.
std::vector<bool> nonnegative_species(Problem& problem, const std::vector<NodeId>& rates);

}  // namespace dapple
