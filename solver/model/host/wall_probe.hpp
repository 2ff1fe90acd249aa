#pragma once

#include <functional>

#include "solver/model/grid.hpp"

// The value of a field at a position, which may lie between a wall and the second point from it.
namespace dapple {

/// In spacings. A position that near a grid point differs from it only by the rounding of its coordinate.
inline constexpr double same_point = 1e-12;

/// In spacings from the first point.
double place_along(const Grid& grid, const Position& position, std::size_t axis);

/// `sample` interpolates the field at positions that are on grid points along each axis where this one is beside a
/// wall.
double probe(const Grid& grid, const Position& position, const std::function<double(const Position&)>& sample);

}  // namespace dapple
