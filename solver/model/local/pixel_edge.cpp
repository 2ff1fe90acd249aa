#include "solver/model/local/pixel_edge.hpp"

#include <algorithm>
#include <utility>
#include "solver/model/host/point_sampler.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

using Pixel = std::array<std::ptrdiff_t, 3>;

/// The shape at the centres of a mask's pixels. Places count in the grid's spacings.
class PixelImage {
public:
    PixelImage(const Problem& problem, std::size_t mask) : grid_(problem.grid), inside_(classify_voxels(problem)) {
        const InputSampler sampler(problem.inputs[mask].samples, grid_);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            places_.at(axis) = axis < grid_.dimensions ? sampler.places(axis) : std::vector{0.0};
            if (places_.at(axis).empty()) places_.at(axis) = {0};
            counts.at(axis) = places_.at(axis).size();
        }
        if (!inside_.empty()) return;
        inside_.resize(volume(counts));
        parallel_for(inside_.size(), 1 << 14, [&](std::size_t first, std::size_t end) {
            PointSampler shape(problem, {*problem.shape}, true);
            for (; first < end; ++first) inside_[first] = std::abs(shape(centre(pixel_at(first)), 0)[0]) > 0 ? 1 : 0;
        });
    }

    [[nodiscard]] Pixel pixel_at(std::size_t flat) const {
        return {static_cast<std::ptrdiff_t>(flat % counts[0]),
                static_cast<std::ptrdiff_t>(flat / counts[0] % counts[1]),
                static_cast<std::ptrdiff_t>(flat / counts[0] / counts[1])};
    }
    /// None beyond a wall.
    [[nodiscard]] std::optional<Pixel> moved(Pixel pixel, std::size_t axis, int step) const {
        const auto count = static_cast<std::ptrdiff_t>(counts[axis]);
        pixel[axis] += step;
        if (pixel[axis] >= 0 && pixel[axis] < count) return pixel;
        pixel[axis] -= step * count;
        return grid_.has_walls(axis) ? std::nullopt : std::optional(pixel);
    }
    [[nodiscard]] bool holds(const Pixel& pixel) const {
        const auto at = [&](std::size_t axis) { return static_cast<std::size_t>(pixel[axis]); };
        return inside_[flat_index({at(0), at(1), at(2)}, counts)] != 0;
    }
    [[nodiscard]] PointSampler::Place centre(const Pixel& pixel) const {
        const auto at = [&](std::size_t axis) { return places_[axis][static_cast<std::size_t>(pixel[axis])]; };
        return {at(0), at(1), at(2)};
    }
    [[nodiscard]] Interval span(const Pixel& pixel, std::size_t axis) const {
        const std::vector<double>& places = places_[axis];
        const auto i = static_cast<std::size_t>(pixel[axis]);
        const auto period = static_cast<double>(grid_.points[axis]);
        const double low = grid_.has_walls(axis) ? -0.5 : (places[0] + places.back() - period) / 2;
        return {i == 0 ? low : (places[i - 1] + places[i]) / 2,
                i + 1 == places.size() ? low + period : (places[i] + places[i + 1]) / 2};
    }

    Index3 counts{};

private:
    const Grid& grid_;
    std::vector<std::uint8_t> inside_;
    std::array<std::vector<double>, 3> places_;
};

struct Heading {
    std::size_t axis;
    int sign;

    [[nodiscard]] Heading back() const { return {axis, -sign}; }
};

constexpr int outline_reach = 10, corner_run = 3;

/// The pixel sides that follow a face along the outline of a slice, as far as that runs on without turning back:
/// 0 for one that is parallel to the face, 1 for one that leads outwards, and -1 inwards.
struct Outline {
    std::array<int, outline_reach + corner_run> sides{};
    std::size_t count = 0;
    bool meets_wall = false;
};

Outline follow_outline(const PixelImage& image, Pixel pixel, const Heading outwards, const Heading onwards) {
    Outline outline;
    int rise = 0;
    for (Heading normal = outwards, tangent = onwards; outline.count < outline.sides.size();) {
        const std::optional<Pixel> ahead = image.moved(pixel, tangent.axis, tangent.sign);
        const std::optional<Pixel> diagonal = ahead ? image.moved(*ahead, normal.axis, normal.sign) : ahead;
        outline.meets_wall = !diagonal;
        if (!diagonal) break;
        if (!image.holds(*ahead)) {
            normal = std::exchange(tangent, normal.back());
        } else if (image.holds(*diagonal)) {
            pixel = *diagonal, normal = std::exchange(tangent, normal).back();
        } else {
            pixel = *ahead;
        }
        const int side = tangent.axis == outwards.axis ? tangent.sign * outwards.sign : 0;
        if (side * rise < 0 || (side == 0 && tangent.sign != onwards.sign)) break;
        if (side != 0) rise = side;
        outline.sides.at(outline.count++) = side;
    }
    return outline;
}

/// Of the outline through a face, in pixels. No straight line has long runs in both directions, so where two such meet
/// is a corner, and the outline beyond it does not count.
double outline_slope(const PixelImage& image, const Pixel& pixel, const Heading outwards, std::size_t along) {
    const Outline before = follow_outline(image, pixel, outwards, {along, -1}),
                  after = follow_outline(image, pixel, outwards, {along, 1});
    constexpr int nothing = 2;
    const auto side_at = [&](int place) {
        const auto distance = static_cast<std::size_t>(std::abs(place));
        if (place == 0) return 0;
        if (distance > (place < 0 ? before : after).count) return nothing;
        return place < 0 ? -before.sides[distance - 1] : after.sides[distance - 1];
    };
    const auto starts_run = [&](int place, int step) {
        for (int i = 1; i < corner_run; ++i) {
            if (side_at(place + i * step) != side_at(place)) return false;
        }
        return true;
    };
    // On a curve the two sides must be equally long, or the slope would be that of another place.
    std::array<int, 2> lengths{};
    int reach = outline_reach;
    for (const int step : {-1, 1}) {
        int& length = lengths.at(step < 0 ? 0 : 1);
        for (int place = step; length < outline_reach; place += step, ++length) {
            if (side_at(place) == nothing && !(step < 0 ? before : after).meets_wall) reach = std::min(reach, length);
            if (side_at(place) == nothing ||
                (side_at(place) != side_at(place - step) && starts_run(place, step) && starts_run(place - step, -step)))
                break;
        }
    }
    double run = 0, rise = 0;
    for (int place = -std::min(reach, lengths[0]); place <= std::min(reach, lengths[1]); ++place) {
        const double distance = std::abs(place) / (reach + 1.0), weight = 1 - distance * distance * distance;
        run += side_at(place) == 0 ? weight : 0, rise += side_at(place) * weight;
    }
    return rise / run;
}

/// Calls `take(cell, share of a cell's face)` for the cells that a box overlaps, which is flat along one axis.
template <class Take>
void each_overlap(const Grid& grid, const std::array<Interval, 3>& box, const Take& take) {
    constexpr double hair = 1e-6;
    std::array<double, 3> first{};
    Box cells;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const double margin = box[axis].width() > 0 ? hair : 0;
        first[axis] = std::round(box[axis].low + margin);
        cells.extent[axis] =
            static_cast<std::size_t>(std::max(0.0, std::round(box[axis].high - margin) - first[axis])) + 1;
    }
    each_point(cells, [&](Index3 cell) {
        double share = 1;
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
            const double place = first[axis] + static_cast<double>(cell[axis]),
                         count = static_cast<double>(grid.points[axis]);
            if (box[axis].width() > 0)
                share *= std::min(box[axis].high, place + 0.5) - std::max(box[axis].low, place - 0.5);
            cell[axis] = static_cast<std::size_t>(std::fmod(place + count, count));
        }
        take(flat_index(cell, grid.points), share);
    });
}

}  // namespace

std::optional<std::size_t> find_mask(const Problem& problem) {
    std::optional<std::size_t> mask;
    const auto size_of = [&](std::size_t input) { return volume(problem.inputs[input].samples.values->points()); };
    for (const NodeId id : problem.graph.walk({problem.shape.value()})) {
        const Node& node = problem.graph[id];
        if (node.op == Op::input && problem.inputs[node.index].samples.are_labels &&
            (!mask || size_of(node.index) > size_of(*mask)))
            mask = node.index;
    }
    return mask;
}

std::vector<std::uint8_t> classify_voxels(const Problem& problem) {
    const Grid& grid = problem.grid;
    const Graph& graph = problem.graph;
    std::vector<std::size_t> masks;
    for (const NodeId id : graph.walk({problem.shape.value()})) {
        if (graph[id].op == Op::coordinate) return {};
        if (graph[id].op != Op::input) continue;
        const PlacedSamples& samples = problem.inputs[masks.emplace_back(graph[id].index)].samples;
        if (!samples.are_labels || samples.values->points() != grid.points) return {};
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
            const std::vector<double> places = InputSampler(samples, grid).places(axis);
            if (places.size() != grid.points.at(axis)) return {};
            for (std::size_t i = 0; i < places.size(); ++i) {
                if (std::abs(places[i] - static_cast<double>(i)) > 1e-4) return {};
            }
        }
    }
    if (masks.empty()) return {};
    std::vector<std::uint8_t> inside(volume(grid.points));
    const std::vector<Box> boxes = tile(grid.points, HostBudget::cached_points);
    parallel_for(boxes.size(), 8, [&](std::size_t first, std::size_t end) {
        Evaluator shape(graph, {*problem.shape});
        std::vector<double> labels(problem.inputs.size(), NAN);
        std::vector<std::vector<double>> values(masks.size());
        bool is_inside = false;
        for (const Box& box : std::span(boxes).subspan(first, end - first)) {
            for (std::size_t m = 0; m < masks.size(); ++m)
                values[m] = problem.inputs[masks[m]].samples.values->read(box);
            const std::size_t start = flat_index(box.first, grid.points);
            for (std::size_t i = 0; i < values[0].size(); ++i) {
                bool has_changed = false;
                for (std::size_t m = 0; m < masks.size(); ++m)
                    has_changed = std::exchange(labels[masks[m]], values[m][i]) != values[m][i] || has_changed;
                if (has_changed)
                    is_inside = std::abs(shape.evaluate([&](NodeId id) { return labels[graph[id].index]; })[0]) > 0;
                inside[start + i] = is_inside ? 1 : 0;
            }
        }
    });
    return inside;
}

PixelEdge measure_pixel_edge(const Problem& problem, std::size_t mask) {
    constexpr double hair = 1e-4;
    const Grid& grid = problem.grid;
    const PixelImage image(problem, mask);
    const bool has_formula = (problem.graph[*problem.shape].uses & uses_position) != 0;
    struct Share {
        std::size_t cell;
        float staircase, smooth;
    };
    const auto add_face = [&](const Pixel& pixel, const Heading outwards, PointSampler& shape,
                              std::vector<Share>& shares) {
        std::array box{image.span(pixel, 0), image.span(pixel, 1), image.span(pixel, 2)};
        const double face = outwards.sign < 0 ? box[outwards.axis].low : box[outwards.axis].high;
        const auto is_inside = [&](double shift) {
            PointSampler::Place place = image.centre(pixel);
            place[outwards.axis] = face + outwards.sign * shift;
            return std::abs(shape(place, 0)[0]) > 0;
        };
        if (has_formula && (!is_inside(-hair) || is_inside(hair))) return;
        const auto width = [&](std::size_t axis) { return box[axis].width() * grid.spacing(axis); };
        double stretch = 1;
        for (std::size_t along = 0; along < grid.dimensions; ++along) {
            if (along == outwards.axis) continue;
            const double slope = outline_slope(image, pixel, outwards, along) * width(outwards.axis) / width(along);
            stretch += slope * slope;
        }
        box[outwards.axis] = Interval::of(face - outwards.sign * hair);
        each_overlap(grid, box, [&](std::size_t cell, double share) {
            const double area = share / grid.spacing(outwards.axis);
            shares.push_back({cell, static_cast<float>(area), static_cast<float>(area / std::sqrt(stretch))});
        });
    };
    // The threads only list the shares, so that their sums have one order.
    const std::vector<Box> boxes = tile(image.counts, HostBudget::cached_points);
    std::vector<std::vector<Share>> lists(boxes.size());
    parallel_for(boxes.size(), 2, [&](std::size_t number, std::size_t end) {
        PointSampler shape(problem, {*problem.shape}, true);
        for (; number < end; ++number) {
            const std::size_t first = flat_index(boxes[number].first, image.counts);
            for (std::size_t flat = first; flat < first + volume(boxes[number].extent); ++flat) {
                const Pixel pixel = image.pixel_at(flat);
                for (std::size_t face = 0; face < 2 * grid.dimensions && image.holds(pixel); ++face) {
                    const Heading outwards{face / 2, face % 2 == 0 ? -1 : 1};
                    if (const auto other = image.moved(pixel, outwards.axis, outwards.sign);
                        other && !image.holds(*other))
                        add_face(pixel, outwards, shape, lists[number]);
                }
            }
        }
    });
    PixelEdge edge{std::vector<float>(volume(grid.points)), std::vector<float>(volume(grid.points))};
    for (const std::vector<Share>& shares : lists) {
        for (const Share& share : shares)
            edge.staircase[share.cell] += share.staircase, edge.smooth[share.cell] += share.smooth;
    }
    return edge;
}

}  // namespace dapple
