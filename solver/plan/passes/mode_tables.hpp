#pragma once

#include "solver/plan/plan.hpp"

// A function of the mode is a sum of parts, each even or odd in each wavenumber. A part is a real table over the
// wavenumbers that are not negative, times i sign(k) for each axis in which it is odd.
namespace dapple {

/// Sets `first`, and returns the place of the tables in the plan.
std::size_t add_mode_tables(Planning& planning, ModeTables tables);

std::size_t mode_table_count(const Plan& plan);

/// Cutting unpaired modes along x doubles the tables, and a mirror across the split takes a field of its own. This says
/// whether N devices might then hold less than 0.8 N times what one does, of all that has been planned so far.
bool needs_paired_modes(const Planning& planning);

/// One function of the tables, times the coefficients of a field.
Formula multiply_modes(const ModeTables& tables, std::size_t function, Formula coefficients);

}  // namespace dapple
