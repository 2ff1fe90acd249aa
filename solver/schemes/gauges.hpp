#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Plans the program that finds the greatest value of each of the problem's bounded coefficients on the grid.
void plan_gauges(Planning& planning);

}  // namespace dapple
