#include "solver/model/host/tips.hpp"

#include <algorithm>
#include <complex>

namespace dapple {
namespace {

/// The two fields as one number; or a place in a plane, in spacings.
using Pair = std::complex<double>;

double cross(Pair a, Pair b) { return a.real() * b.imag() - a.imag() * b.real(); }

/// The side of the line from a to b on which 0 lies. A tie is broken as if 0 lay at (e, e^2) for a tiny e.
int side_of_origin(Pair a, Pair b) {
    for (const double term : {cross(a, b), a.imag() - b.imag(), b.real() - a.real()}) {
        if (term != 0) return term > 0 ? 1 : term < 0 ? -1 : 0;
    }
    return 0;
}

/// Lagrange's cubics through the points 0 to 3, and their slopes.
std::array<std::pair<double, double>, 4> cubic_weights(double x) {
    std::array<std::pair<double, double>, 4> weights{};
    for (int own = 0; own < 4; ++own) {
        auto& [value, slope] = weights.at(static_cast<std::size_t>(own)) = {1, 0};
        for (int other = 0; other < 4; ++other) {
            if (other == own) continue;
            slope = (slope * (x - other) + value) / (own - other);
            value *= (x - other) / (own - other);
        }
    }
    return weights;
}

/// The planes of the grid that are normal to one axis.
class TipSearch {
public:
    TipSearch(const Grid& grid, std::span<const double> first, std::span<const double> second, std::size_t normal)
        : grid_(grid), first_(first), second_(second), axes_{(normal + 1) % 3, (normal + 2) % 3} {}

    /// In the square above a point. On each of its two triangles the fields count as linear.
    void search(const Index3& corner, std::vector<Tip>& tips) const {
        for (const std::size_t axis : axes_) {
            if (grid_.has_walls(axis) && corner.at(axis) + 1 == grid_.points.at(axis)) return;
        }
        const Pair low = at(corner, 0, 0), high = at(corner, 1, 1);
        for (const int along_first : {1, 0}) {
            const Pair middle = at(corner, along_first, 1 - along_first);
            const int side = side_of_origin(low, middle);
            if (side == 0 || side_of_origin(middle, high) != side || side_of_origin(high, low) != side) continue;
            const double area = cross(low, middle) + cross(middle, high) + cross(high, low);
            const Pair linear =
                (cross(high, low) * Pair(along_first, 1 - along_first) + cross(low, middle) * Pair(1, 1)) / area;
            if (std::isfinite(std::abs(linear)))
                tips.push_back(tip_at(corner, refined(corner, linear), along_first == 1 ? side : -side));
        }
    }

private:
    [[nodiscard]] Pair at(Index3 point, int along_first, int along_second) const {
        for (const auto& [axis, offset] : {std::pair(axes_[0], along_first), {axes_[1], along_second}}) {
            const std::size_t count = grid_.points.at(axis);
            if (offset != 0) point.at(axis) = (point.at(axis) + count + static_cast<std::size_t>(offset)) % count;
        }
        const std::size_t index = flat_index(point, grid_.points);
        return {first_[index], second_[index]};
    }

    /// Newton's method on the bicubic interpolant, which is of fourth order. A rough field keeps the linear estimate.
    [[nodiscard]] Pair refined(const Index3& corner, Pair linear) const {
        std::array<int, 2> from{-1, -1};
        for (std::size_t i = 0; i < 2; ++i) {
            const auto count = static_cast<int>(grid_.points.at(axes_.at(i))),
                       index = static_cast<int>(corner.at(axes_.at(i)));
            if (count < 4) return linear;
            if (grid_.has_walls(axes_.at(i))) from.at(i) = std::clamp(index - 1, 0, count - 4) - index;
        }
        Pair place = linear;
        for (int iteration = 0; iteration < 12 && std::abs(place - linear) < 0.5; ++iteration) {
            const auto across = cubic_weights(place.real() - from[0]), up = cubic_weights(place.imag() - from[1]);
            Pair value, slope_across, slope_up;
            for (std::size_t i = 0; i < 16; ++i) {
                const Pair own = at(corner, from[0] + static_cast<int>(i % 4), from[1] + static_cast<int>(i / 4));
                const auto [a, da] = across.at(i % 4);
                const auto [b, db] = up.at(i / 4);
                value += own * (a * b), slope_across += own * (da * b), slope_up += own * (a * db);
            }
            const Pair change =
                Pair(cross(value, slope_up), cross(slope_across, value)) / cross(slope_across, slope_up);
            place -= change;
            if (std::abs(change) < 1e-10) return place;
        }
        return linear;
    }

    [[nodiscard]] Tip tip_at(const Index3& corner, Pair place, int sign) const {
        Tip tip{{}, sign};
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            double index = static_cast<double>(corner.at(axis)) + (axis == axes_[0]   ? place.real()
                                                                   : axis == axes_[1] ? place.imag()
                                                                                      : 0);
            if (const auto count = static_cast<double>(grid_.points.at(axis));
                !grid_.has_walls(axis) && std::abs(index - count / 2) > count / 2 + 1e-9)
                index += index < 0 ? count : -count;
            tip.position.at(axis) = grid_.first_point(axis) + index * grid_.spacing(axis);
        }
        return tip;
    }

    const Grid& grid_;
    std::span<const double> first_, second_;
    std::array<std::size_t, 2> axes_;
};

}  // namespace

std::vector<Tip> find_tips(const Grid& grid, std::span<const double> first, std::span<const double> second) {
    std::vector<Tip> tips;
    for (std::size_t normal = grid.dimensions == 2 ? 2 : 0; normal < 3; ++normal) {
        const TipSearch search(grid, first, second, normal);
        each_point({{}, grid.points}, [&](const Index3& corner) { search.search(corner, tips); });
    }
    return tips;
}

}  // namespace dapple
