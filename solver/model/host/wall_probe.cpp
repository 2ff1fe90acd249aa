#include "solver/model/host/wall_probe.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace dapple {
namespace {

/// From the wall inwards.
using NearValues = std::array<double, 5>;

struct NearWall {
    double depth;  ///< In spacings from the outermost point, inwards.
    bool is_high;
};

std::optional<NearWall> near_wall(const Grid& grid, const Position& position, std::size_t axis) {
    const double place = place_along(grid, position, axis), last = static_cast<double>(grid.points.at(axis) - 1);
    const double depth = std::min(place, last - place);
    const bool is_inside = depth >= -0.5 - same_point * (last + 1);
    if (!grid.has_walls(axis) || grid.points.at(axis) < NearValues{}.size() || !is_inside || depth >= 1 ||
        std::abs(depth) < same_point)
        return std::nullopt;
    return NearWall{depth, place > last / 2};
}

// The polynomial, through three points or four, is one-sided, and a front would throw it far out. So it may leave the
// range of its neighbours only by the slope and the curvature on which the points behind them agree.
double bounded_polynomial(const NearValues& near, double depth) {
    const double first = near[1] - near[0], second = near[2] - near[1], third = near[3] - near[2];
    const double cubic = depth < 0 ? 0 : (depth - 2) / 3 * (third - 2 * second + first);
    const double value = near[0] + depth * (first + (depth - 1) / 2 * (second - first + cubic));
    const double slope = std::min(std::abs(first), std::max(std::abs(second), std::abs(third)));
    const auto [least, most] = std::minmax({second - first, third - second, near[4] - near[3] - third});
    const double curvature = least > 0 ? least : most < 0 ? -most : 0;
    const double margin = std::max(-depth, 0.0) * slope + curvature + (std::abs(first) + std::abs(second)) / 50;
    const double other = depth < 0 ? near[0] : near[1];
    return std::min(std::max(value, std::min(near[0], other) - margin), std::max(near[0], other) + margin);
}

double probe_from(std::size_t axis, const Grid& grid, Position position,
                  const std::function<double(const Position&)>& sample) {
    if (axis == grid.dimensions) return sample(position);
    const std::optional<NearWall> wall = near_wall(grid, position, axis);
    if (!wall) return probe_from(axis + 1, grid, position, sample);
    NearValues near{};
    for (std::size_t j = 0; j < near.size(); ++j) {
        const std::size_t index = wall->is_high ? grid.points.at(axis) - 1 - j : j;
        position.at(axis) = grid.first_point(axis) + grid.spacing(axis) * static_cast<double>(index);
        near.at(j) = probe_from(axis + 1, grid, position, sample);
    }
    return bounded_polynomial(near, wall->depth);
}

}  // namespace

double place_along(const Grid& grid, const Position& position, std::size_t axis) {
    return (position.at(axis) - grid.first_point(axis)) / grid.spacing(axis);
}

double probe(const Grid& grid, const Position& position, const std::function<double(const Position&)>& sample) {
    return probe_from(0, grid, position, sample);
}

}  // namespace dapple
