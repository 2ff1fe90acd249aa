#include "solver/model/local/cell_cutter.hpp"

#include <algorithm>
#include <utility>

namespace dapple {
namespace {

/// A hair short of half a cell, so that an edge which lies on a face cuts neither cell.
constexpr double nearly_half = 0.5 - 1e-7;

double sample_offset(std::size_t number, std::size_t count) {
    return (static_cast<double>(number) + 0.5) / static_cast<double>(count) - 0.5;
}

}  // namespace

CellCutter::CellCutter(const Problem& problem) : problem_(problem), shape_(problem, {problem.shape.value()}, true) {
    const Grid& grid = problem.grid;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        std::size_t pixels = 1;
        for (const NodeId id : problem.graph.walk({*problem.shape})) {
            const Node& node = problem.graph[id];
            if (node.op != Op::input || !problem.inputs[node.index].samples.values) continue;
            const PlacedSamples& mask = problem.inputs[node.index].samples;
            const std::vector<double>& listed = mask.positions.at(axis);
            const double pitch = listed.size() > 1
                                     ? listed[1] - listed[0]
                                     : grid.size.at(axis) / static_cast<double>(mask.values->points().at(axis));
            pixels = std::max(pixels, static_cast<std::size_t>(std::ceil(grid.spacing(axis) / pitch - 1e-9)));
        }
        has_fine_mask_ = has_fine_mask_ || pixels > 1;
        const std::size_t least = std::array<std::size_t, 3>{64, 8, 3}.at(grid.dimensions - 1);
        samples_.at(axis) = pixels * divide_up(least, pixels);
    }
}

bool CellCutter::is_inside(const Place& place) {
    const double value = shape_(place, 0)[0];
    return value < 0 || value > 0;
}

std::optional<bool> CellCutter::is_wholly_inside(const Box& cells) {
    Place low{}, high{};
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        low.at(axis) = static_cast<double>(cells.first.at(axis)) - nearly_half;
        high.at(axis) = static_cast<double>(cells.first.at(axis) + cells.extent.at(axis) - 1) + nearly_half;
    }
    const Interval bounds = shape_.bounds(low, high);
    return bounds.is_zero() || !bounds.holds(0) ? std::optional(!bounds.is_zero()) : std::nullopt;
}

double CellCutter::crossing(Place place, std::size_t axis, double from, double to, bool is_inside_first) {
    for (int halvings = problem_.grid.dimensions == 3 ? 11 : 20; halvings > 0; --halvings) {
        place.at(axis) = (from + to) / 2;
        (is_inside(place) == is_inside_first ? from : to) = place.at(axis);
    }
    return (from + to) / 2;
}

double CellCutter::share_of_line(const Place& middle, std::size_t axis) {
    const std::size_t parts = samples_.at(axis);
    Place place = middle;
    place.at(axis) -= nearly_half;
    bool was_inside = is_inside(place);
    double share = was_inside ? 1 : 0;
    for (std::size_t part = 0; part <= parts; ++part) {
        const double from =
            std::exchange(place.at(axis), middle.at(axis) + (part < parts ? sample_offset(part, parts) : nearly_half));
        if (is_inside(place) == was_inside) continue;
        const double rest = middle.at(axis) + 0.5 - crossing(place, axis, from, place.at(axis), was_inside);
        share += was_inside ? -rest : rest;
        was_inside = !was_inside;
    }
    return share;
}

// Each line is measured exactly, so the lines run along the axis that crosses the edge most squarely.
double CellCutter::share_of(const Place& middle, std::vector<std::size_t> axes) {
    if (axes.empty()) return is_inside(middle) ? 1 : 0;
    std::array<int, 3> changes{};
    for (std::size_t corner = 0; axes.size() > 1 && corner < std::size_t{1} << axes.size(); ++corner) {
        Place place = middle;
        for (std::size_t i = 0; i < axes.size(); ++i)
            place.at(axes[i]) += (corner >> i & 1U) != 0 ? nearly_half : -nearly_half;
        if (!is_inside(place)) continue;
        for (std::size_t i = 0; i < axes.size(); ++i) changes.at(axes[i]) += (corner >> i & 1U) != 0 ? 1 : -1;
    }
    const std::size_t along = std::ranges::max(axes, {}, [&](std::size_t axis) { return std::abs(changes.at(axis)); });
    std::erase(axes, along);
    Box lines;
    for (const std::size_t axis : axes) lines.extent.at(axis) = samples_.at(axis);
    double sum = 0;
    each_point(lines, [&](const Index3& line) {
        Place place = middle;
        for (const std::size_t axis : axes) place.at(axis) += sample_offset(line.at(axis), samples_.at(axis));
        sum += share_of_line(place, along);
    });
    return sum / static_cast<double>(dapple::volume(lines.extent));
}

double CellCutter::volume(const Index3& cell) {
    return share_of(place_of_point(cell), problem_.grid.on_axes(Index3{0, 1, 2}));
}

double CellCutter::aperture(const Index3& cell, std::size_t axis, std::size_t side) {
    Place middle = place_of_point(cell);
    middle.at(axis) += side == 0 ? -nearly_half : nearly_half;
    std::vector<std::size_t> axes = problem_.grid.on_axes(Index3{0, 1, 2});
    std::erase(axes, axis);
    return share_of(middle, axes);
}

std::optional<double> CellCutter::distance_to_edge(const Index3& cell, std::size_t axis, std::size_t side,
                                                   double longest) {
    const Place centre = place_of_point(cell);
    const std::size_t parts = 2 * samples_.at(axis);
    Place place = centre;
    for (std::size_t part = 1; part <= parts; ++part) {
        const double distance = longest * static_cast<double>(part) / static_cast<double>(parts);
        const double from = std::exchange(place.at(axis), centre.at(axis) + (side == 0 ? -distance : distance));
        if (!is_inside(place)) return std::abs(crossing(place, axis, from, place.at(axis), true) - centre.at(axis));
    }
    return std::nullopt;
}

CellCutter::MainPart CellCutter::main_part(const Index3& cell) {
    const Box all{{}, samples_};
    std::vector<bool> is_left;
    each_point(all, [&](const Index3& sample) {
        Place place = place_of_point(cell);
        for (std::size_t axis = 0; axis < 3; ++axis)
            place.at(axis) += sample_offset(sample.at(axis), samples_.at(axis));
        is_left.push_back(is_inside(place));
    });
    std::vector<Index3> largest;
    std::size_t parts = 0;
    each_point(all, [&](const Index3& seed) {
        std::vector<Index3> part;
        const auto take = [&](const Index3& sample) {
            if (!is_left[flat_index(sample, samples_)]) return;
            is_left[flat_index(sample, samples_)] = false;
            part.push_back(sample);
        };
        take(seed);
        for (std::size_t next = 0; next < 6 * part.size(); ++next) {
            Index3 beside = part[next / 6];
            const std::size_t axis = next % 3;
            if ((next % 6 < 3 ? --beside.at(axis) : ++beside.at(axis)) < samples_.at(axis)) take(beside);
        }
        if (!part.empty()) ++parts;
        if (part.size() > largest.size()) largest = std::move(part);
    });
    for (const Index3& sample : largest) is_left[flat_index(sample, samples_)] = true;
    return {samples_, std::move(is_left), parts <= 1};
}

bool CellCutter::touch(const MainPart& low, const MainPart& high, std::size_t axis) {
    Box face{{}, low.counts};
    face.extent.at(axis) = 1;
    bool has_touched = false;
    each_point(face, [&](Index3 sample) {
        const bool is_in_high = high.holds[flat_index(sample, low.counts)];
        sample.at(axis) = low.counts.at(axis) - 1;
        has_touched = has_touched || (is_in_high && low.holds[flat_index(sample, low.counts)]);
    });
    return has_touched;
}

}  // namespace dapple
