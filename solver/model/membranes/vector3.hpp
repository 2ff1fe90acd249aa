#pragma once

#include <cmath>
#include "solver/model/grid.hpp"

namespace dapple {

/// A position or a direction on the host. The axes that a grid lacks hold 0.
struct Vector3 : Position {
    friend Vector3 operator+(const Vector3& a, const Vector3& b) { return {{a[0] + b[0], a[1] + b[1], a[2] + b[2]}}; }
    friend Vector3 operator-(const Vector3& a, const Vector3& b) { return {{a[0] - b[0], a[1] - b[1], a[2] - b[2]}}; }
    friend Vector3 operator*(double a, const Vector3& b) { return {{a * b[0], a * b[1], a * b[2]}}; }
    /// Axis by axis.
    friend Vector3 operator*(const Vector3& a, const Vector3& b) { return {{a[0] * b[0], a[1] * b[1], a[2] * b[2]}}; }
    friend Vector3 operator/(const Vector3& a, const Vector3& b) { return {{a[0] / b[0], a[1] / b[1], a[2] / b[2]}}; }
    Vector3& operator+=(const Vector3& other) { return *this = *this + other; }

    [[nodiscard]] double dot(const Vector3& b) const { return at(0) * b[0] + at(1) * b[1] + at(2) * b[2]; }
    [[nodiscard]] Vector3 cross(const Vector3& b) const {
        return {{at(1) * b[2] - at(2) * b[1], at(2) * b[0] - at(0) * b[2], at(0) * b[1] - at(1) * b[0]}};
    }
    [[nodiscard]] double length() const { return std::sqrt(dot(*this)); }
    /// 0 stays 0.
    [[nodiscard]] Vector3 unit() const { return dot(*this) > 0 ? 1 / length() * *this : *this; }
};

inline Vector3 spacings_of(const Grid& grid) { return {{grid.spacing(0), grid.spacing(1), grid.spacing(2)}}; }

inline double cell_measure(const Grid& grid) { return grid.measure() / static_cast<double>(volume(grid.points)); }

inline Vector3 position_of(const Grid& grid, const Index3& cell) {
    Vector3 position{};
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        position[axis] = grid.first_point(axis) + static_cast<double>(cell[axis]) * grid.spacing(axis);
    return position;
}

/// In spacings from the first point.
inline Position place_at(const Grid& grid, const Vector3& position) {
    return (position - position_of(grid, {})) / spacings_of(grid);
}

/// The shortest way, which may lead across a periodic face.
inline Vector3 way_between(const Grid& grid, const Vector3& from, const Vector3& to) {
    Vector3 way = to - from;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        if (!grid.has_walls(axis) && 2 * std::abs(way[axis]) > grid.size[axis])
            way[axis] -= std::copysign(grid.size[axis], way[axis]);
    }
    return way;
}

}  // namespace dapple
