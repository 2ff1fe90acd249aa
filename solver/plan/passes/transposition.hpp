#pragma once

#include "solver/plan/plan.hpp"

// The derivatives of a program's formulas, as formulas for another program. They reach through transforms, stencils,
// walls and sums, and are exact for the discrete operators.
namespace dapple {

/// J v, where J is the Jacobian of the formulas by these leaves.
Formulas tangent(const Formulas& formulas, const Formulas& leaves, const Formulas& directions);

/// J^T w, with one formula for each leaf, and with w one for each of the formulas. Leaves and formulas must be values
/// at the points; <J v, w> = <v, J^T w> then holds for dot(). The weights must be 0 outside a shape.
Formulas transposed(const Grid& grid, const Formulas& formulas, const Formulas& leaves, const Formulas& weights);

}  // namespace dapple
