#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Plans the copies of the state that the problem's step control needs, and the sets of coefficients.
void plan_state_copies(Planning& planning);

}  // namespace dapple
