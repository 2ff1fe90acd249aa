#pragma once

#include "solver/model/host/state_sample.hpp"

namespace dapple {

/// Finds the species that their equations keep from ever being negative, and sets `is_nonnegative`. Rounding and the
/// ripples of a series still take them below 0, so every root, fractional power, logarithm and denominator in the
/// problem's formulas then gets them without their sign. The rates are as parsed, one for each species.
void guard_nonnegative_species(Problem& problem, const std::vector<NodeId>& rates);

/// The same finding by itself, by species. It leaves the problem as it was.
std::vector<bool> nonnegative_species(Problem& problem, const std::vector<NodeId>& rates);

/// Whether values fall further below 0 than any ripple of a series.
bool falls_below_zero(const Bounds& values);

/// Whether some rate takes the root or the logarithm of a negative number while a species has this value.
bool is_undefined_at(const Problem& problem, std::size_t species, double value);

/// Whether a species that has been given `values` is negative by intent, so that formulas must take it with its sign.
bool is_meant_negative(const Problem& problem, std::size_t species, const StateSample& state, const Bounds& values);

}  // namespace dapple
