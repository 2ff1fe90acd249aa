#include "solver/model/grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <bit>

namespace dapple {
namespace {

/// Boxes every `pitch` points that reach `overlap` points further.
std::vector<Box> cover(const Index3& points, const Index3& pitch, std::size_t overlap) {
    std::vector<Box> boxes{Box{}};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        std::vector<Box> longer;
        for (std::size_t first = 0; first == 0 || first + overlap < points.at(axis); first += pitch.at(axis)) {
            for (Box box : boxes) {
                box.first.at(axis) = first;
                box.extent.at(axis) = std::min(pitch.at(axis) + overlap, points.at(axis) - first);
                longer.push_back(box);
            }
        }
        boxes = std::move(longer);
    }
    return boxes;
}

}  // namespace

Index3 tile_extent(const Index3& points, std::size_t max_points) {
    Index3 extent{1, 1, 1};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::size_t room = max_points / volume(extent);
        extent.at(axis) = points.at(axis) <= room ? points.at(axis) : std::bit_floor(room);
        if (extent.at(axis) < points.at(axis)) break;
    }
    return extent;
}

std::vector<Box> tile(const Index3& points, std::size_t max_points) {
    return cover(points, tile_extent(points, max_points), 0);
}

std::vector<Box> tile_sharing_planes(const Index3& points, std::size_t max_points) {
    for (std::size_t core = max_points;; core /= 2) {
        std::vector<Box> boxes = cover(points, tile_extent(points, core), 1);
        if (volume(boxes.front().extent) <= max_points) return boxes;
    }
}

std::string describe_points(const Grid& grid) { return fmt::format("{}", fmt::join(grid.on_axes(grid.points), " x ")); }

}  // namespace dapple
