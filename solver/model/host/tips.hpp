#pragma once

#include <span>
#include <vector>
#include "solver/model/grid.hpp"

namespace dapple {

/// Where two fields are both zero: a spiral's tip in 2D, and in 3D a point where a filament crosses a plane of the
/// grid.
struct Tip {
    std::array<double, 3> position{};
    int sign = 1;  ///< Of the cross product of the two gradients, along the normal of that plane.
};

/// Four neighbouring points in a plane of the grid.
struct GridSquare {
    Index3 corner{};  ///< The lowest.
    std::size_t normal = 2;
};

/// Of 32 bits, for a row along x; see kernels/output/marks.cl.
inline std::size_t mark_words(const Grid& grid) { return divide_up(grid.points[0], 32); }

/// Only these can hold a tip. The marks say where each field is positive.
std::vector<GridSquare> squares_where_both_change_sign(const Grid& grid, std::span<const std::uint32_t> first,
                                                       std::span<const std::uint32_t> second);

/// Both fields on 4 x 4 points around a square, as [up][across][field]. The axis after the normal runs across.
using TipPatch = std::array<double, 32>;
Index3 first_point_of_patch(const Grid& grid, const GridSquare& square);

/// No tip lies beside a NaN. Each is found once, even on a point of the grid.
void add_tips(const Grid& grid, const GridSquare& square, const TipPatch& patch, std::vector<Tip>& tips);

}  // namespace dapple
