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

/// The fields lie with x fastest. No tip lies beside a NaN. Each is found once, even on a point of the grid.
std::vector<Tip> find_tips(const Grid& grid, std::span<const double> first, std::span<const double> second);

}  // namespace dapple
