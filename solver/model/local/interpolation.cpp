#include "solver/model/local/interpolation.hpp"

#include <algorithm>
#include <utility>
#include "solver/model/local/geometry.hpp"

namespace dapple {
namespace {

/// Four cells in a row, and the place between them in spacings from the first.
struct Support {
    std::array<std::size_t, 4> cells;
    double place;
};

Support support_of(const Grid& from, const Grid& to, std::size_t axis, std::size_t index) {
    const auto count = static_cast<double>(from.points.at(axis));
    const double place =
        (to.first_point(axis) + static_cast<double>(index) * to.spacing(axis) - from.first_point(axis)) /
        from.spacing(axis);
    Support support{{}, place - std::floor(place) + 1};
    for (std::size_t i = 0; i < 4; ++i) {
        const double cell = std::floor(place) - 1 + static_cast<double>(i);
        support.cells.at(i) = static_cast<std::size_t>(from.has_walls(axis) ? std::clamp(cell, 0.0, count - 1)
                                                                            : std::fmod(cell + 2 * count, count));
    }
    return support;
}

/// NaN stands for a cell outside.
double between(const std::array<double, 4>& values, const Support& support) {
    const auto [a, b, c, d] = values;
    const double s = support.place - 1;
    if (std::isnan(b) && std::isnan(c)) return std::isnan(a) ? d : a;
    if (std::isnan(c) || support.cells[1] == support.cells[2]) {
        const bool is_low_wall = support.cells[0] == support.cells[1] && !std::isnan(c);
        const double extended = is_low_wall ? c + (c - d) * (1 - s) : b + (b - a) * s;
        return extended * b > 0 ? extended : b;
    }
    if (std::isnan(b)) return c * (c + (c - d) * (1 - s)) > 0 ? c + (c - d) * (1 - s) : c;
    const double low = a - 2 * b + c, high = b - 2 * c + d, line = std::lerp(b, c, s);
    const bool is_smooth =
        low * high > 0 && support.cells[0] != support.cells[1] && support.cells[2] != support.cells[3];
    const double cubic = line - s * (1 - s) * ((2 - s) * low + (1 + s) * high) / 6;
    return is_smooth && cubic * line > 0 ? cubic : line;
}

void set_outside(HostField<double>& field, const Problem& problem, double outside) {
    const Geometry geometry(problem, 0);
    for (const Box& box : field.boxes()) {
        std::vector<double> values = field.read(box);
        auto value = values.begin();
        each_point(box, [&](const Index3& cell) {
            *value = !geometry.is_inside(cell) ? outside : std::isnan(*value) ? 0 : *value;
            ++value;
        });
        field.write(box, values);
    }
}

}  // namespace

HostField<double> interpolate_locally(const HostField<double>& field, const Problem& problem) {
    Problem source = problem;
    source.grid.points = field.points();
    HostField<double> values(field.points(), field.budget());
    for (const Box& box : field.boxes()) values.write(box, field.read(box));
    if (problem.shape) set_outside(values, source, NAN);
    for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis) {
        Index3 points = values.points();
        if (std::exchange(points.at(axis), problem.grid.points.at(axis)) == problem.grid.points.at(axis)) continue;
        HostField<double> next(points, field.budget());
        next.map_lines(values, axis, [&](std::vector<double>& line) {
            const std::vector<double> before = std::exchange(line, {});
            for (std::size_t index = 0; index < points.at(axis); ++index) {
                const Support support = support_of(source.grid, problem.grid, axis, index);
                const auto [a, b, c, d] = support.cells;
                line.push_back(between({before[a], before[b], before[c], before[d]}, support));
            }
        });
        values = std::move(next);
    }
    if (problem.shape) set_outside(values, problem, 0);
    return values;
}

}  // namespace dapple
