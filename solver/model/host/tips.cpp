#include "solver/model/host/tips.hpp"

#include <algorithm>
#include <bit>
#include <complex>
#include <map>
#include <mutex>

#include "solver/support/parallel.hpp"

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

/// From a square's corner to its patch, along one of its axes.
int patch_offset(const Grid& grid, const Index3& corner, std::size_t axis) {
    const auto count = static_cast<int>(grid.points.at(axis)), index = static_cast<int>(corner.at(axis));
    return grid.has_walls(axis) && count >= 4 ? std::clamp(index - 1, 0, count - 4) - index : -1;
}

class TipSearch {
public:
    TipSearch(const Grid& grid, const GridSquare& square, const TipPatch& patch)
        : grid_(grid),
          patch_(patch),
          corner_(square.corner),
          axes_{(square.normal + 1) % 3, (square.normal + 2) % 3},
          from_{patch_offset(grid, corner_, axes_[0]), patch_offset(grid, corner_, axes_[1])} {}

    /// On each of the square's two triangles the fields count as linear.
    void search(std::vector<Tip>& tips) const {
        const Pair low = at(0, 0), high = at(1, 1);
        for (const int along_first : {1, 0}) {
            const Pair middle = at(along_first, 1 - along_first);
            const int side = side_of_origin(low, middle);
            if (side == 0 || side_of_origin(middle, high) != side || side_of_origin(high, low) != side) continue;
            const double area = cross(low, middle) + cross(middle, high) + cross(high, low);
            const Pair linear =
                (cross(high, low) * Pair(along_first, 1 - along_first) + cross(low, middle) * Pair(1, 1)) / area;
            if (std::isfinite(std::abs(linear)))
                tips.push_back(tip_at(refined(linear), along_first == 1 ? side : -side));
        }
    }

private:
    [[nodiscard]] Pair at(int along_first, int along_second) const {
        const int place = 2 * (4 * (along_second - from_[1]) + along_first - from_[0]);
        return {patch_.at(static_cast<std::size_t>(place)), patch_.at(static_cast<std::size_t>(place) + 1)};
    }

    /// Newton's method on the bicubic interpolant, which is of fourth order. A rough field keeps the linear estimate.
    [[nodiscard]] Pair refined(Pair linear) const {
        if (grid_.points.at(axes_[0]) < 4 || grid_.points.at(axes_[1]) < 4) return linear;
        Pair place = linear;
        for (int iteration = 0; iteration < 12 && std::abs(place - linear) < 0.5; ++iteration) {
            const auto across = cubic_weights(place.real() - from_[0]), up = cubic_weights(place.imag() - from_[1]);
            Pair value, slope_across, slope_up;
            for (std::size_t i = 0; i < 16; ++i) {
                const Pair own = at(from_[0] + static_cast<int>(i % 4), from_[1] + static_cast<int>(i / 4));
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

    [[nodiscard]] Tip tip_at(Pair place, int sign) const {
        Tip tip{{}, sign};
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            double index = static_cast<double>(corner_.at(axis)) + (axis == axes_[0]   ? place.real()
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
    const TipPatch& patch_;
    Index3 corner_;
    std::array<std::size_t, 2> axes_;
    std::array<int, 2> from_;
};

/// The squares with one normal whose corners lie in one row along x.
class SquareRow {
public:
    SquareRow(const Grid& grid, std::size_t normal, std::size_t y, std::size_t z)
        : words_(mark_words(grid)), last_bit_((grid.points[0] - 1) % 32), spans_x_(normal != 0) {
        const std::size_t up = normal == 1 ? y : (y + 1) % grid.points[1],
                          behind = normal == 2 ? z : (z + 1) % grid.points[2];
        starts_ = {z * grid.points[1] + y, behind * grid.points[1] + up, z * grid.points[1] + up,
                   behind * grid.points[1] + y};
        for (std::size_t& start : starts_) start *= words_;
        last_word_mask_ =
            static_cast<std::uint32_t>((std::uint64_t{spans_x_ && grid.has_walls(0) ? 1U : 2U} << last_bit_) - 1);
    }

    /// A bit for each square in a word, that has both marked corners and others.
    [[nodiscard]] std::uint32_t mixed(const std::uint32_t* marks, std::size_t word) const {
        const std::uint32_t own = marks[starts_[0] + word], far = marks[starts_[1] + word];
        const bool is_last = word + 1 == words_;
        const auto beside = [&](std::size_t start, std::uint32_t bits) {
            return bits >> 1U | (is_last ? (marks[start] & 1U) << last_bit_ : marks[start + word + 1] << 31U);
        };
        const std::uint32_t third = spans_x_ ? beside(starts_[0], own) : marks[starts_[2] + word],
                            fourth = spans_x_ ? beside(starts_[1], far) : marks[starts_[3] + word];
        return ((own ^ far) | (own ^ third) | (own ^ fourth)) & (is_last ? last_word_mask_ : ~0U);
    }

private:
    std::size_t words_, last_bit_;
    bool spans_x_;
    std::array<std::size_t, 4> starts_{};
    std::uint32_t last_word_mask_ = 0;
};

}  // namespace

std::vector<GridSquare> squares_where_both_change_sign(const Grid& grid, std::span<const std::uint32_t> first,
                                                       std::span<const std::uint32_t> second) {
    constexpr std::size_t least_words = std::size_t{1} << 16;
    const std::size_t words = mark_words(grid), rows = grid.points[1] * grid.points[2],
                      normals = grid.dimensions == 2 ? 1 : 3;
    std::mutex mutex;
    std::map<std::size_t, std::vector<GridSquare>> parts;
    parallel_for(normals * rows, divide_up(least_words, words), [&](std::size_t from, std::size_t end) {
        std::vector<GridSquare> part;
        for (std::size_t number = from; number < end; ++number) {
            const std::size_t normal = 3 - normals + number / rows, y = number % grid.points[1],
                              z = number % rows / grid.points[1];
            if ((normal != 1 && grid.has_walls(1) && y + 1 == grid.points[1]) ||
                (normal != 2 && grid.has_walls(2) && z + 1 == grid.points[2]))
                continue;
            const SquareRow row(grid, normal, y, z);
            for (std::size_t word = 0; word < words; ++word) {
                std::uint32_t both = row.mixed(first.data(), word);
                if (both != 0) both &= row.mixed(second.data(), word);
                for (; both != 0; both &= both - 1)
                    part.push_back({{32 * word + static_cast<std::size_t>(std::countr_zero(both)), y, z}, normal});
            }
        }
        const std::lock_guard lock(mutex);
        parts[from] = std::move(part);
    });
    std::vector<GridSquare> squares;
    for (const auto& [from, part] : parts) squares.insert(squares.end(), part.begin(), part.end());
    return squares;
}

Index3 first_point_of_patch(const Grid& grid, const GridSquare& square) {
    Index3 point = square.corner;
    for (const std::size_t axis : {(square.normal + 1) % 3, (square.normal + 2) % 3}) {
        const std::size_t count = grid.points.at(axis);
        point.at(axis) =
            (point.at(axis) + count + static_cast<std::size_t>(patch_offset(grid, square.corner, axis))) % count;
    }
    return point;
}

void add_tips(const Grid& grid, const GridSquare& square, const TipPatch& patch, std::vector<Tip>& tips) {
    TipSearch(grid, square, patch).search(tips);
}

}  // namespace dapple
