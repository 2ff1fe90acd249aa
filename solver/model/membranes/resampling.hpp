#pragma once

#include "solver/model/host/host_field.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// A species of a location on the problem's grid, from one with other point counts in the same box. It is 0 elsewhere.
/// On a surface, either may be a list of vertices; the box of such a source has `box_points`.
HostField<double> resample_in_location(const HostField<double>& field, const Index3& box_points, const Problem& problem,
                                       const Location& location);

}  // namespace dapple
