#pragma once

#include "solver/model/problem.hpp"

// A segmented image holds labels, and a condition on it means the labelled pixels. Interpolation would move the edge of
// `> 0`, and leave `== 1` true almost nowhere. An input holds labels if it is tested for equality, or if it is compared
// and its values step from plateau to plateau.
namespace dapple {

void find_labels_in_shape(Problem& problem);

/// Those that are tested for equality, or only ever compared, also come to the grid's points unblended. The outputs
/// count only for an input that the equations do not use, so they cannot change the solution.
void find_labels_in_formulas(Problem& problem);

}  // namespace dapple
