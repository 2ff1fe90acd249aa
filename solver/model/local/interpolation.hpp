#pragma once

#include "solver/model/host/host_field.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// A species on the problem's grid, from one with other point counts in the same box. Each value comes from its nearest
/// cells alone: by a cubic where they curve one way, and else linearly. Outside the shape it is 0.
HostField<double> interpolate_locally(const HostField<double>& field, const Problem& problem);

}  // namespace dapple
