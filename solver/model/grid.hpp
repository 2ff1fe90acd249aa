#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace dapple {

/// Point counts or indices, x first. Axes that a grid lacks have one point.
using Index3 = std::array<std::size_t, 3>;
using Position = std::array<double, 3>;

constexpr std::size_t volume(const Index3& extent) { return extent[0] * extent[1] * extent[2]; }
constexpr std::size_t divide_up(std::size_t count, std::size_t divisor) { return (count + divisor - 1) / divisor; }
constexpr std::size_t round_down(std::size_t count, std::size_t granule) { return count - count % granule; }
constexpr char axis_name(std::size_t axis) { return static_cast<char>('x' + axis); }

struct Range {
    std::size_t first = 0, count = 0;

    [[nodiscard]] std::size_t end() const { return first + count; }
};

/// The half-open range of points from `first`, of `extent` points along each axis. Its values lie x fastest.
struct Box {
    Index3 first{0, 0, 0};
    Index3 extent{1, 1, 1};
};

/// How an axis ends. What a wall does to each species is its BoundaryCondition.
enum class Topology { periodic, bounded };

struct Grid {
    std::size_t dimensions = 1;
    Index3 points{1, 1, 1};
    std::array<double, 3> size{1, 1, 1};
    std::array<double, 3> origin{0, 0, 0};
    std::array<Topology, 3> topology{};

    [[nodiscard]] double spacing(std::size_t axis) const {
        return size.at(axis) / static_cast<double>(points.at(axis));
    }
    [[nodiscard]] double measure() const { return size[0] * size[1] * size[2]; }
    /// The coordinate of point 0: between walls, points are the centres of cells.
    [[nodiscard]] double first_point(std::size_t axis) const {
        return origin.at(axis) + (has_walls(axis) ? spacing(axis) / 2 : 0);
    }
    [[nodiscard]] bool has_walls(std::size_t axis) const { return topology.at(axis) == Topology::bounded; }
    [[nodiscard]] bool has_walls() const { return has_walls(0) || has_walls(1) || has_walls(2); }
    /// The values for the axes that this grid has.
    template <class Value>
    [[nodiscard]] std::vector<Value> on_axes(const std::array<Value, 3>& values) const {
        return {values.begin(), values.begin() + dimensions};
    }
};

/// Calls `visit(index)` for each point of a box, x fastest.
template <class Visit>
void each_point(const Box& box, const Visit& visit) {
    for (std::size_t z = box.first[2]; z < box.first[2] + box.extent[2]; ++z) {
        for (std::size_t y = box.first[1]; y < box.first[1] + box.extent[1]; ++y) {
            for (std::size_t x = box.first[0]; x < box.first[0] + box.extent[0]; ++x) visit(Index3{x, y, z});
        }
    }
}

constexpr std::size_t flat_index(const Index3& index, const Index3& points) {
    return (index[2] * points[1] + index[1]) * points[0] + index[0];
}

/// The largest box of at most `max_points` that is contiguous in the grid. It is cut at a power of two, so tiles of
/// different limits nest.
Index3 tile_extent(const Index3& points, std::size_t max_points);

/// Covers the grid with disjoint boxes of at most `max_points`, in the order of their values.
std::vector<Box> tile(const Index3& points, std::size_t max_points);

/// Covers the grid with boxes of at most `max_points` (8 or more), where neighbours share one plane.
std::vector<Box> tile_sharing_planes(const Index3& points, std::size_t max_points);

/// "512 x 64".
std::string describe_points(const Grid& grid);

}  // namespace dapple
