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

CellCutter::CellCutter(const Problem& problem) : problem_(problem), shape_(problem) {
    const Grid& grid = problem.grid;
    has_formula_ = (problem.graph[*problem.shape].uses & uses_position) != 0;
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

CellCutter::Cube CellCutter::focus_on(const Index3& cell, double reach) {
    const Place centre = place_of_point(cell);
    if (const std::pair wanted{cell, reach}; std::exchange(focus_, wanted) != wanted) {
        Place low{}, high{};
        for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis)
            low.at(axis) = centre.at(axis) - reach, high.at(axis) = centre.at(axis) + reach;
        shape_.focus(low, high);
    }
    return {centre, 1};
}

std::optional<bool> CellCutter::is_wholly_inside(const Box& cells) {
    Place low{}, high{};
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        low.at(axis) = static_cast<double>(cells.first.at(axis)) - nearly_half;
        high.at(axis) = static_cast<double>(cells.first.at(axis) + cells.extent.at(axis) - 1) + nearly_half;
    }
    return shape_.is_wholly_inside(low, high);
}

// The result is that of bisection. Where the margin is smooth, the secant method foretells the last bracket, and two
// readings confirm it.
double CellCutter::crossing(const Place& place, std::size_t axis, const Mark& from, const Mark& to) {
    const int halvings = problem_.grid.dimensions < 3 ? 24 : has_formula_ ? 15 : 11;
    const auto bisect = [&](const auto& lies_before) {
        std::array bracket{from.along, to.along};
        for (int i = 0; i < halvings; ++i) {
            const double middle = (bracket[0] + bracket[1]) / 2;
            const bool is_before = lies_before(middle);
            bracket = {is_before ? middle : bracket[0], is_before ? bracket[1] : middle};
        }
        return bracket;
    };
    const auto is_before = [&](const Mark& own) { return own.reading.is_inside == from.reading.is_inside; };
    const auto secant = [](const Mark& a, const Mark& b) {
        return a.along + (b.along - a.along) * a.reading.margin / (a.reading.margin - b.reading.margin);
    };
    const double sense = to.along > from.along ? 1 : -1;
    const auto is_between = [&](double along) {
        return sense * (along - from.along) >= 0 && sense * (to.along - along) >= 0;
    };
    if (double guess = secant(from, to); is_between(guess)) {
        const Mark first = mark(place, axis, guess);
        guess = secant(first, std::abs(from.reading.margin) < std::abs(to.reading.margin) ? from : to);
        if (first.reading.margin == 0) guess = first.along;
        const bool is_step = first.reading.margin == (is_before(first) ? from : to).reading.margin;
        for (int tries = is_step ? 0 : 4; tries > 0 && is_between(guess); --tries) {
            const auto [near, far] = bisect([&](double along) { return sense * (guess - along) > 0; });
            const Mark low = mark(place, axis, near), high = mark(place, axis, far);
            if (is_before(low) && !is_before(high)) return (near + far) / 2;
            // The next guess lies at least in the next bracket.
            guess = secant(low, high);
            if (sense * (guess - near) >= 0 && sense * (far - guess) >= 0)
                guess = is_before(high) ? far + (far - near) / 2 : near - (far - near) / 2;
        }
    }
    const auto [near, far] = bisect([&](double along) { return is_before(mark(place, axis, along)); });
    return (near + far) / 2;
}

bool CellCutter::add_crossings(const Cube& line, std::size_t axis, std::vector<double>& crossings) {
    const std::size_t parts = samples_.at(axis);
    const double middle = line.middle.at(axis);
    Mark last = mark(line.middle, axis, middle - nearly_half * line.size);
    const bool starts_inside = last.reading.is_inside;
    for (std::size_t part = 0; part <= parts; ++part) {
        const Mark next =
            mark(line.middle, axis, middle + line.size * (part < parts ? sample_offset(part, parts) : nearly_half));
        if (next.reading.is_inside != last.reading.is_inside)
            crossings.push_back((crossing(line.middle, axis, last, next) - middle) / line.size);
        last = next;
    }
    return starts_inside;
}

// What a line holds is smooth between the places where the edge leaves through the cube's own edges, so Gauss's rule
// between those is exact for a plane. An image is sampled pixel by pixel instead.
CellCutter::Part CellCutter::integrate(const Cube& cube, std::span<const std::size_t> axes) {
    const std::size_t axis = axes[0];
    std::vector<double>& breaks = breaks_.at(axes.size() - 1);
    breaks.assign(1, -0.5);
    Part sum;
    if (axes.size() == 1) {
        const bool starts_inside = add_crossings(cube, axis, breaks);
        breaks.push_back(0.5);
        for (std::size_t i = starts_inside ? 1 : 2; i < breaks.size(); i += 2) {
            sum.share += breaks[i] - breaks[i - 1];
            sum.moments.at(axis) += (breaks[i] - breaks[i - 1]) * (breaks[i] + breaks[i - 1]) / 2;
            sum.second_moments.at(axis).at(axis) +=
                (breaks[i] * breaks[i] * breaks[i] - breaks[i - 1] * breaks[i - 1] * breaks[i - 1]) / 3;
        }
        return sum;
    }
    const std::size_t parts = has_formula_ && !has_fine_mask_ ? samples_.at(axis) / 2 : samples_.at(axis);
    for (std::size_t part = 1; part <= parts; ++part)
        breaks.push_back(static_cast<double>(part) / static_cast<double>(parts) - 0.5);
    for (std::size_t corner = 0; has_formula_ && corner < std::size_t{1} << (axes.size() - 1); ++corner) {
        Cube line = cube;
        for (std::size_t i = 1; i < axes.size(); ++i)
            line.middle.at(axes[i]) += cube.size * ((corner >> (i - 1) & 1U) != 0 ? nearly_half : -nearly_half);
        add_crossings(line, axis, breaks);
    }
    std::ranges::sort(breaks);
    static constexpr std::array rules{0.21132486540518713, 0.7886751345948129, 0.5};
    const auto nodes = has_formula_ ? std::span(rules).first(2) : std::span(rules).last(1);
    bool is_full = true;
    for (std::size_t i = 1; i < breaks.size(); ++i) {
        const double weight = (breaks[i] - breaks[i - 1]) / static_cast<double>(nodes.size());
        for (std::size_t node = 0; node < nodes.size() && weight > 0; ++node) {
            const double offset = std::lerp(breaks[i - 1], breaks[i], nodes[node]);
            Cube slice = cube;
            slice.middle.at(axis) += cube.size * offset;
            Part own = integrate(slice, axes.subspan(1));
            is_full = is_full && own.share == 1;
            own.moments.at(axis) = own.share * offset;
            sum.share += weight * own.share;
            for (const std::size_t along : axes) {
                sum.moments.at(along) += weight * own.moments.at(along);
                for (const std::size_t other : axes)
                    sum.second_moments.at(along).at(other) +=
                        weight * (along == axis   ? offset * own.moments.at(other)
                                  : other == axis ? offset * own.moments.at(along)
                                                  : own.second_moments.at(along).at(other));
            }
        }
    }
    return is_full ? Part{1} : sum;
}

// Each line is measured exactly, so the lines run along the axis that crosses the edge most squarely.
CellCutter::Part CellCutter::part_of(const Cube& cube, std::optional<std::size_t> flat_axis) {
    Index3 listed{};
    std::size_t count = 0;
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        if (axis != flat_axis) listed.at(count++) = axis;
    }
    const std::span axes = std::span(listed).first(count);
    if (axes.empty()) return {is_inside(cube.middle) ? 1.0 : 0.0};
    std::array<int, 3> changes{};
    for (std::size_t corner = 0; axes.size() > 1 && corner < std::size_t{1} << axes.size(); ++corner) {
        Place place = cube.middle;
        for (std::size_t i = 0; i < axes.size(); ++i)
            place.at(axes[i]) += cube.size * ((corner >> i & 1U) != 0 ? nearly_half : -nearly_half);
        if (!is_inside(place)) continue;
        for (std::size_t i = 0; i < axes.size(); ++i) changes.at(axes[i]) += (corner >> i & 1U) != 0 ? 1 : -1;
    }
    std::ranges::sort(axes, {}, [&](std::size_t axis) { return std::pair(std::abs(changes.at(axis)), axis); });
    return integrate(cube, axes);
}

double CellCutter::volume(const Index3& cell) { return part_of(focus_on(cell)).share; }

CellCutter::Part CellCutter::face_of(Cube cube, std::size_t axis, std::size_t side) {
    cube.middle.at(axis) += cube.size * (side == 0 ? -nearly_half : nearly_half);
    return part_of(cube, axis);
}

// The areas of a flat edge and of the faces sum to zero as vectors. A corner, or the two sides of a fin, would partly
// cancel in that sum. So a cube is divided unless its edge passes where a plane with the same apertures would.
double CellCutter::area_in(const Cube& cube, double volume, const Apertures& apertures) {
    constexpr double flatness = 0.02;
    const Grid& grid = problem_.grid;
    const auto dimensions = static_cast<double>(grid.dimensions);
    Place normal{};
    double area = 0, moment = dimensions * volume, open = 0;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        normal.at(axis) = apertures.at(axis)[0] - apertures.at(axis)[1];
        area = std::hypot(area, normal.at(axis) / grid.spacing(axis));
        open += (apertures.at(axis)[0] + apertures.at(axis)[1]) / 2;
    }
    moment -= open;
    if (!has_formula_ || cube.size <= (grid.dimensions == 3 ? 1.0 / 8 : 1.0 / 256) || (open == 0 && volume == 0) ||
        (open == dimensions && volume == 1))
        return area;
    const double length = std::hypot(normal[0], normal[1], normal[2]);
    const auto is_inside_at = [&](double shift) {
        Place place = cube.middle;
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
            place.at(axis) += cube.size * (moment / length + shift) * normal.at(axis) / length;
        return is_inside(place);
    };
    if (length > 0 && is_inside_at(-flatness) && !is_inside_at(flatness)) return area;
    const std::vector<std::size_t> axes = grid.on_axes(Index3{0, 1, 2});
    std::vector<Apertures> parts(std::size_t{1} << grid.dimensions);
    double sum = 0;
    for (std::size_t corner = 0; corner < parts.size(); ++corner) {
        Cube half{cube.middle, cube.size / 2};
        for (const std::size_t axis : axes)
            half.middle.at(axis) += half.size * ((corner >> axis & 1U) != 0 ? 0.5 : -0.5);
        for (const std::size_t axis : axes) {
            parts[corner].at(axis) = {face_of(half, axis, 0).share, face_of(half, axis, 1).share};
            // An edge may lie just between two of the halves.
            if ((corner >> axis & 1U) != 0)
                sum += std::abs(parts[corner].at(axis)[0] - parts[corner ^ std::size_t{1} << axis].at(axis)[1]) /
                       grid.spacing(axis);
        }
        sum += area_in(half, part_of(half).share, parts[corner]);
    }
    return std::max(area, sum * 2 / static_cast<double>(parts.size()));
}

std::optional<double> CellCutter::distance_to_edge(const Index3& cell, std::size_t axis, std::size_t side,
                                                   double longest) {
    const Place centre = focus_on(cell, 1).middle;
    const std::size_t parts = 2 * samples_.at(axis);
    Mark last = mark(centre, axis, centre.at(axis));
    last.reading.is_inside = true;
    for (std::size_t part = 1; part <= parts; ++part) {
        const double distance = longest * static_cast<double>(part) / static_cast<double>(parts);
        const Mark next = mark(centre, axis, centre.at(axis) + (side == 0 ? -distance : distance));
        if (!next.reading.is_inside) return std::abs(crossing(centre, axis, last, next) - centre.at(axis));
        last = next;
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
    if (std::ranges::count(is_left, is_left[0]) == std::ssize(is_left)) return {samples_, std::move(is_left)};
    std::vector<Index3> largest;
    std::size_t parts = 0;
    each_point(all, [&](const Index3& seed) {
        if (!is_left[flat_index(seed, samples_)]) return;
        std::vector<Index3> part;
        part.reserve(is_left.size());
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
        ++parts;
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
