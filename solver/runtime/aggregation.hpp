#pragma once

#include "solver/opencl/kernel.hpp"

namespace dapple {

/// Where the nodes of multigrid lie; see kernels/linear/levels.cl.
struct Levels {
    std::vector<Range> nodes;  ///< From the cells up.
    Range lone_cells;          ///< Those that are linked to no other.
};

/// Joins cells level by level, on the device, as the plan's field of links says. That must lie whole in `fields`, from
/// this slot on.
Levels aggregate(const Context& context, const Grid& grid, const MultigridPlan& plan, BufferId fields,
                 std::uint32_t slot);

/// The argument `room` of the kernels.
cl_uint4 room_of(const Grid& grid, const MultigridPlan& plan);

}  // namespace dapple
