#pragma once

#include "solver/model/host/host_field.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// Evaluates the series of a species, given at other point counts over the same box, on the problem's grid.
/// Modes that this grid cannot hold are dropped.
HostField<double> resample(HostField<double> field, const Problem& problem, const Species& species);

}  // namespace dapple
