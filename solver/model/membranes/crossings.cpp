#include "solver/model/membranes/crossings.hpp"

#include <algorithm>
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

using LatticePlace = EdgeFinder::Place;

/// The lattice is shifted by this, so that an edge through its points has them all on one side.
constexpr double lattice_shift = 1e-7;

LatticePlace part_way(const LatticePlace& from, const LatticePlace& to, double share) {
    return {from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1]),
            from[2] + share * (to[2] - from[2])};
}

class LatticeWalk {
public:
    LatticeWalk(const Problem& problem, const Problem& view, std::size_t region)
        : grid_(view.grid), finder_(view), regions_(view, roots_of(problem.locations.regions), true), region_(region) {}

    /// The lines that start in a box of the lattice's points.
    void visit(Box box, Crossings& found) {
        constexpr std::size_t least_side = 4;
        const LatticePlace low = place_of(box.first), high = place_of(last_of(box));
        if (finder_.is_wholly_inside(low, high).has_value()) return;
        const auto axis = static_cast<std::size_t>(std::ranges::max_element(box.extent) - box.extent.begin());
        if (box.extent.at(axis) <= least_side) return finder_.focus(low, high), cross(box, found);
        Box lower = box;
        lower.extent.at(axis) /= 2;
        box.first.at(axis) += lower.extent.at(axis);
        box.extent.at(axis) -= lower.extent.at(axis);
        visit(lower, found), visit(box, found);
    }

private:
    [[nodiscard]] LatticePlace place_of(const Index3& point) const {
        LatticePlace place{};
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            const auto count = static_cast<double>(grid_.points[axis]);
            place[axis] = static_cast<double>(point[axis]) + lattice_shift * std::sqrt(static_cast<double>(axis) + 1);
            if (grid_.has_walls(axis)) place[axis] = std::clamp(place[axis] - 1, -0.5, count - 0.5);
        }
        return place;
    }

    /// The farthest end of those lines.
    [[nodiscard]] Index3 last_of(const Box& box) const {
        Index3 last{};
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
            last[axis] = std::min(box.first[axis] + box.extent[axis], grid_.points[axis] + 1);
        return last;
    }

    std::size_t label_at(const LatticePlace& place) {
        const std::span<const double> truths = regions_(finder_.in_box(place), 0);
        std::size_t label = Interface::beyond_shape;
        for (std::size_t region = 0; region < truths.size(); ++region) {
            if (std::abs(truths[region]) > 0) label = region;
        }
        return label;
    }

    void cross(const Box& box, Crossings& found) {
        constexpr double accuracy = 1e-7, beside = 1e-4;
        const Index3 last = last_of(box);
        Box ends{box.first};
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
            ends.extent[axis] = last[axis] - box.first[axis] + 1;
        is_inside_.clear();
        each_point(ends,
                   [&](const Index3& point) { is_inside_.push_back(finder_.is_inside(place_of(point)) ? 1 : 0); });
        const auto holds = [&](const Index3& point) {
            const Index3 within{point[0] - box.first[0], point[1] - box.first[1], point[2] - box.first[2]};
            return is_inside_[flat_index(within, ends.extent)] != 0;
        };
        const std::size_t parts = std::array<std::size_t, 3>{32, 4, 2}.at(grid_.dimensions - 1);
        each_point(box, [&](const Index3& start) {
            for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
                Index3 end = start;
                if (++end[axis] > last[axis]) continue;
                const bool starts_inside = holds(start);
                const LatticePlace from = place_of(starts_inside ? start : end),
                                   to = place_of(starts_inside ? end : start);
                if (holds(end) != starts_inside) {
                    LatticePlace place = finder_.edge_between(from, to, accuracy), other = place;
                    other[axis] += starts_inside == (region_ != 0) ? beside : -beside;
                    const Interface sides = region_ != 0 ? Interface{region_, label_at(other)}
                                                         : Interface{label_at(other), Interface::beyond_shape};
                    found.all.push_back({start, static_cast<std::uint8_t>(axis), starts_inside, place, sides});
                    continue;
                }
                for (std::size_t part = 1; part < parts; ++part) {
                    const LatticePlace place =
                        part_way(from, to, static_cast<double>(part) / static_cast<double>(parts));
                    if (finder_.is_inside(place) == starts_inside) continue;
                    found.unseen.push_back(place);
                    break;
                }
            }
        });
    }

    const Grid& grid_;
    EdgeFinder finder_;
    PointSampler regions_;
    std::size_t region_;
    std::vector<std::uint8_t> is_inside_;
};

}  // namespace

EdgeFinder::Place EdgeFinder::in_box(Place place) const {
    constexpr double hair = 1e-6;
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
        const auto count = static_cast<double>(grid_.points[axis]);
        if (place[axis] > hair - 0.5 && place[axis] < count - 0.5 - hair) continue;
        place[axis] = grid_.has_walls(axis) ? std::clamp(place[axis], hair - 0.5, count - 0.5 - hair)
                                            : place[axis] - count * std::floor((place[axis] + 0.5) / count);
    }
    return place;
}

std::optional<bool> EdgeFinder::is_wholly_inside(const Place& low, const Place& high) {
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
        const auto count = static_cast<double>(grid_.points[axis]);
        if (grid_.has_walls(axis) || high[axis] <= count - 0.5) continue;
        Place seam = high, first = low, last = high;
        seam[axis] = count - 0.5, first[axis] = -0.5, last[axis] -= count;
        const std::optional<bool> before = is_wholly_inside(low, seam);
        return before.has_value() && before == is_wholly_inside(first, last) ? before : std::nullopt;
    }
    return probe_.is_wholly_inside(low, high);
}

// The margins lead a secant, which a smooth formula follows in a few steps. Every third step halves the bracket.
EdgeFinder::Place EdgeFinder::edge_between(const Place& inside, const Place& outside, double accuracy) {
    double low = 0, high = 1, low_margin = probe_(in_box(inside)).margin, high_margin = probe_(in_box(outside)).margin;
    std::array shares{low, high}, margins{low_margin, high_margin};
    for (int step = 1; high - low > accuracy; ++step) {
        double share = shares[1] - margins[1] * (shares[1] - shares[0]) / (margins[1] - margins[0]);
        if (step % 3 == 0 || !(share > low - accuracy && share < high + accuracy)) share = (low + high) / 2;
        share = std::min(std::max(share, low + accuracy / 2), high - accuracy / 2);
        const ShapeProbe::Reading reading = probe_(in_box(part_way(inside, outside, share)));
        (reading.is_inside ? low : high) = share;
        if (std::abs(reading.margin) > std::abs(margins[1]) && step % 3 == 0) continue;
        shares = {shares[1], share}, margins = {margins[1], reading.margin};
    }
    return part_way(inside, outside, (low + high) / 2);
}

Crossings find_crossings(const Problem& problem, const Problem& view, std::size_t region) {
    constexpr std::size_t side = 32;  // the bounds of a mask read all its pixels
    const Grid& grid = view.grid;
    Index3 points{1, 1, 1};
    Box blocks;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        points[axis] = grid.points[axis] + (grid.has_walls(axis) ? 2 : 0);
        blocks.extent[axis] = divide_up(points[axis], side);
    }
    std::vector<Box> boxes;
    each_point(blocks, [&](const Index3& block) {
        Box& box = boxes.emplace_back();
        for (std::size_t axis = 0; axis < 3; ++axis)
            box.first[axis] = block[axis] * side, box.extent[axis] = std::min(side, points[axis] - block[axis] * side);
    });
    std::vector<Crossings> parts(boxes.size());
    parallel_for(boxes.size(), 4, [&](std::size_t first, std::size_t end) {
        LatticeWalk walk(problem, view, region);
        for (; first < end; ++first) walk.visit(boxes[first], parts[first]);
    });
    Crossings found;
    for (const Crossings& part : parts) {
        found.all.insert(found.all.end(), part.all.begin(), part.all.end());
        found.unseen.insert(found.unseen.end(), part.unseen.begin(), part.unseen.end());
    }
    return found;
}

}  // namespace dapple
