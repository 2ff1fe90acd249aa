#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Makes the outputs' formulas pointwise, with each reduction over the location of its species.
void plan_located_outputs(Planning& planning, Observation& observation);

/// An output as one formula of stencils, which is 0 outside its location. Its reductions cover the whole grid.
Formula located_output(Planning& planning, NodeId formula);

}  // namespace dapple
