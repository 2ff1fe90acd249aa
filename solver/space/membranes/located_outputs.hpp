#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Makes the outputs' formulas pointwise, with each reduction over the location of its species.
void plan_located_outputs(Planning& planning, Observation& observation);

}  // namespace dapple
