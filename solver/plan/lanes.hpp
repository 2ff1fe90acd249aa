#pragma once

#include "solver/plan/plan.hpp"

// On a CPU a work-item takes a pair of lines in each vector lane. The count of lanes changes no bit.
namespace dapple {

/// The points along its lines for which a flow does pointwise work at a time; see kernels/lane_flow.cl.
inline constexpr std::size_t lane_stretch = 64;

/// The widest vectors with which so many complex numbers for each lane fit a thread's stack, and a core's own cache; 1
/// for none.
std::size_t choose_lanes(const Planning& planning, const LineShape& shape, std::size_t held);

/// Once all flows are planned, since the passes of a route share fields in the layout of its lanes.
void plan_route_lanes(Planning& planning);

}  // namespace dapple
