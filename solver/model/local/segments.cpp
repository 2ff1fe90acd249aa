#include "solver/model/local/segments.hpp"

#include <algorithm>
#include <atomic>
#include <utility>
#include "solver/formula/evaluator.hpp"
#include "solver/model/host/point_sampler.hpp"
#include "solver/model/local/shape_probe.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

/// Works along one line at a time, on one thread. Lengths count in spacings.
class SegmentIntegrator {
public:
    using Place = PointSampler::Place;

    SegmentIntegrator(const Problem& problem, const SegmentMean& mean)
        : problem_(problem),
          grid_(problem.grid),
          mean_(mean),
          values_(problem.graph, {mean.formula}),
          bounds_(problem.graph, {mean.formula}),
          pixels_(problem.inputs.size()),
          inputs_(problem.inputs.size()) {
        if (mean.stops_at_edge) shape_.emplace(problem, std::vector{problem.shape.value()}, true);
        for (const NodeId id : problem.graph.walk({mean.formula})) {
            const std::size_t index = problem.graph[id].index;
            if (problem.graph[id].op != Op::input) continue;
            pixels_[index] = problem.inputs[index].samples;
            pixels_[index].are_labels = true;
            inputs_[index] = std::make_unique<InputSampler>(pixels_[index], grid_);
            has_inputs_ = true;
            std::vector<double> places = inputs_[index]->places(mean.axis);
            if (!grid_.has_walls(mean.axis) && !places.empty())
                places.push_back(places[0] + static_cast<double>(grid_.points.at(mean.axis)));
            for (std::size_t i = 1; i < places.size(); ++i) borders_.push_back((places[i - 1] + places[i]) / 2);
            std::ranges::sort(borders_);
            for (std::size_t axis = 0; axis < 3; ++axis)
                per_cell_.at(axis) = std::max(
                    per_cell_.at(axis), divide_up(pixels_[index].values->points().at(axis), grid_.points.at(axis)));
        }
    }

    /// Calls `take(index, mean)` for these segments of the line through a cell; -1 is the one from the low wall.
    /// It may leave out those that lie outside the shape.
    template <class Take>
    void along_line(const Index3& cell, std::ptrdiff_t first, std::ptrdiff_t end, const Take& take) {
        follow_line(cell);
        const double from = end_of(first), to = end_of(end);
        if (end > first + 1 && is_far_outside(from, to)) return;
        const bool is_even = !has_inputs_ && !shape_ && is_gentle(bounds(from, to));
        if (is_even || end == first + 1) {
            for (; first < end; ++first) take(first, across_pixels(end_of(first), end_of(first + 1), is_even));
            return;
        }
        along_line(cell, first, first + (end - first) / 2, take);
        along_line(cell, first + (end - first) / 2, end, take);
    }

    double value_at(const Index3& cell, double position) { return follow_line(cell), value(position); }

    /// Along any straight line.
    double between(const Place& from, const Place& to) {
        for (std::size_t axis = 0; axis < 3; ++axis) direction_.at(axis) = to.at(axis) - from.at(axis);
        start_ = from;
        const std::size_t pieces = has_inputs_ ? 8 * std::ranges::max(per_cell_) : 1;
        ends_.clear();
        for (std::size_t i = 0; i <= pieces; ++i) ends_.push_back(static_cast<double>(i) / static_cast<double>(pieces));
        return mean_over_pieces(false).value_or(0);
    }

private:
    struct Sum {
        double integral = 0, length = 0;
        std::optional<double> tolerance;  ///< From the bounds of a whole piece.
        bool has_positive = false, has_negative = false;
        std::size_t pieces = 0;
    };

    [[nodiscard]] double end_of(std::ptrdiff_t segment) const {
        const auto place = static_cast<double>(segment);
        return grid_.has_walls(mean_.axis)
                   ? std::clamp(place, -0.5, static_cast<double>(grid_.points.at(mean_.axis)) - 0.5)
                   : place;
    }

    /// Of a stretch of the line, and the cells around it. The last segment of a periodic line ends at the first cell.
    bool is_far_outside(double from, double to) {
        constexpr double margin = 1.5;
        const auto last = static_cast<double>(grid_.points.at(mean_.axis) - 1);
        if (!problem_.shape || (!grid_.has_walls(mean_.axis) && to > last)) return false;
        if (!probe_) probe_.emplace(problem_);
        Place low = place_at(from), high = place_at(to);
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) low.at(axis) -= margin, high.at(axis) += margin;
        return probe_->is_wholly_inside(low, high) == false;
    }

    void follow_line(const Index3& cell) {
        start_ = pixel_ = place_of_point(cell), direction_ = {};
        start_.at(mean_.axis) = 0, direction_.at(mean_.axis) = 1;
    }

    [[nodiscard]] Place place_at(double position) const {
        return {start_[0] + position * direction_[0], start_[1] + position * direction_[1],
                start_[2] + position * direction_[2]};
    }

    [[nodiscard]] double coordinate(std::size_t axis, double position) const {
        return grid_.first_point(axis) + place_at(position).at(axis) * grid_.spacing(axis);
    }

    double value(double position) {
        const auto leaf = [&](NodeId id) {
            const Node& node = problem_.graph[id];
            return node.op == Op::input ? inputs_[node.index]->at(pixel_) : coordinate(node.index, position);
        };
        return values_.evaluate(std::cref(leaf))[0];
    }

    Interval bounds(double from, double to) {
        const auto leaf = [&](NodeId id) {
            const Node& node = problem_.graph[id];
            return node.op == Op::input
                       ? Interval::of(inputs_[node.index]->at(pixel_))
                       : hull(Interval::of(coordinate(node.index, from)), Interval::of(coordinate(node.index, to)));
        };
        return bounds_.evaluate(std::cref(leaf))[0];
    }

    /// Of the last bounds.
    [[nodiscard]] bool is_gentle(const Interval& range) const {
        constexpr double ratio = 1.25;
        return range.width() == 0 || (!bounds_.may_jump() && !range.holds(0) &&
                                      range.magnitude() <= ratio * std::min(std::abs(range.low), std::abs(range.high)));
    }

    [[nodiscard]] double integrand(double own) const { return mean_.is_harmonic ? 1 / own : own; }

    void add_gauss(double from, double to, Sum& sum) {
        for (const double share : {0.21132486540518713, 0.7886751345948129}) {
            const double own = value(std::lerp(from, to, share));
            if (std::isnan(own)) continue;
            sum.integral += (to - from) / 2 * integrand(own), sum.length += (to - from) / 2;
            sum.has_positive = sum.has_positive || own > 0, sum.has_negative = sum.has_negative || own < 0;
        }
    }

    void add_piece(double from, double to, Sum& sum) {
        constexpr double shortest = 1e-11, accuracy = 1e-7;
        constexpr std::size_t most_pieces = 4000;
        bool is_cut = false;
        if (shape_) {
            Place low = place_at(from), high = place_at(to);
            for (std::size_t axis = 0; axis < 3; ++axis) {
                if (low.at(axis) > high.at(axis)) std::swap(low.at(axis), high.at(axis));
            }
            const Interval inside = shape_->bounds(low, high);
            is_cut = inside.holds(0) && to - from >= shortest;
            if (inside.is_zero() || (inside.holds(0) && !is_cut && (*shape_)(place_at((from + to) / 2), 0)[0] == 0))
                return;
        }
        const Interval range = bounds(from, to);
        if (!sum.tolerance) sum.tolerance = mean_.is_harmonic ? accuracy / range.magnitude() : accuracy * accuracy;
        const double doubt =
            mean_.is_harmonic && range.holds(0) ? INFINITY : std::abs(integrand(range.low) - integrand(range.high));
        const bool is_known = !is_cut && (is_gentle(range) || doubt * (to - from) < *sum.tolerance);
        if (is_known || to - from < shortest || ++sum.pieces > most_pieces) {
            add_gauss(from, to, sum);
            return;
        }
        add_piece(from, (from + to) / 2, sum);
        add_piece((from + to) / 2, to, sum);
    }

    /// None where the formula has no value.
    std::optional<double> mean_over_pieces(bool is_even) {
        Sum sum;
        for (std::size_t piece = 1; piece < ends_.size(); ++piece) {
            const double low = ends_[piece - 1], length = ends_[piece] - low;
            pixel_ = place_at(low + length / 2);
            sum.tolerance.reset();
            is_even ? add_gauss(low, low + length, sum) : add_piece(low, low + length, sum);
        }
        if (sum.length == 0) add_gauss(ends_[0], ends_.back(), sum);
        const double mean = sum.has_positive && sum.has_negative ? 0 : integrand(sum.integral / sum.length);
        return std::isfinite(mean) ? std::optional(mean) : std::nullopt;
    }

    /// The pixels of an input lie in series along a line, and the lines through a face in parallel.
    double across_pixels(double from, double to, bool is_even) {
        const Place centre = start_;
        Box lines{{}, per_cell_};
        lines.extent.at(mean_.axis) = 1;
        constexpr double hair = 1e-9;
        ends_ = {from};
        for (auto border = std::ranges::upper_bound(borders_, from + hair);
             border != borders_.end() && *border < to - hair; ++border) {
            if (*border > ends_.back()) ends_.push_back(*border);
        }
        ends_.push_back(to);
        double total = 0, count = 0;
        each_point(lines, [&](const Index3& line) {
            for (std::size_t axis = 0; axis < 3; ++axis)
                start_.at(axis) =
                    centre.at(axis) +
                    ((static_cast<double>(line.at(axis)) + 0.5) / static_cast<double>(lines.extent.at(axis)) - 0.5);
            if (const std::optional<double> mean = mean_over_pieces(is_even)) total += *mean, ++count;
        });
        start_ = centre;
        return count > 0 ? total / count : 0;
    }

    const Problem& problem_;
    const Grid& grid_;
    SegmentMean mean_;
    Evaluator values_;
    IntervalEvaluator bounds_;
    std::optional<PointSampler> shape_;  ///< If segments stop at the edge.
    std::optional<ShapeProbe> probe_;
    std::vector<PlacedSamples> pixels_;
    std::vector<std::unique_ptr<InputSampler>> inputs_;
    bool has_inputs_ = false;
    Index3 per_cell_{1, 1, 1};            ///< Pixels.
    std::vector<double> borders_, ends_;  ///< Between the pixels along the axis, and of the present segment's pieces.
    Place start_{}, direction_{}, pixel_{};  ///< Of the line, and the pixel on it.
};

/// Calls `work(integrator, cell)` for the cells of a box at the origin. Their costs differ widely, so each thread takes
/// a few at a time.
template <class Work>
void each_cell(const Problem& problem, const SegmentMean& mean, const Index3& counts, const Work& work) {
    constexpr std::size_t share = 16;
    std::atomic<std::size_t> next = 0;
    parallel_for(volume(counts), share, [&](std::size_t, std::size_t) {
        SegmentIntegrator integrator(problem, mean);
        for (std::size_t first = 0; (first = next.fetch_add(share)) < volume(counts);) {
            for (std::size_t i = first; i < std::min(first + share, volume(counts)); ++i)
                work(integrator, Index3{i % counts[0], i / counts[0] % counts[1], i / counts[0] / counts[1]});
        }
    });
}

/// Of the cells that the edge crosses, or that take a part of it.
class InnerPoints {
public:
    using Place = PointSampler::Place;

    InnerPoints(const Problem& problem, const Geometry& geometry)
        : grid_(problem.grid), geometry_(geometry), fields_(problem) {}

    [[nodiscard]] double of(GeometryField::Quantity quantity, const Index3& cell, std::size_t axis = 0) const {
        return geometry_.value(fields_.number_of({quantity, axis}), cell);
    }
    [[nodiscard]] bool is_near(const Index3& cell) const {
        return geometry_.value(fields_.kind(), cell) == static_cast<double>(CellKind::near_edge);
    }
    [[nodiscard]] double move(const Index3& cell) const {
        return is_near(cell) ? of(GeometryField::Quantity::moved_depth, cell) : 0;
    }
    /// At a distance from the centre along the outward normal.
    [[nodiscard]] Place place(const Index3& cell, double distance) const {
        Place found = place_of_point(cell);
        for (std::size_t axis = 0; axis < grid_.dimensions && distance != 0; ++axis)
            found.at(axis) += distance * of(GeometryField::Quantity::edge_normal, cell, axis) / grid_.spacing(axis);
        return found;
    }

private:
    const Grid& grid_;
    const Geometry& geometry_;
    GeometryFields fields_;
};

/// None where the segment between the centres serves.
std::optional<double> mean_near_edge(SegmentIntegrator& integrator, const InnerPoints& points, const Grid& grid,
                                     const GeometryField& field, const Index3& cell) {
    using enum GeometryField::Quantity;
    if (!points.is_near(cell)) return std::nullopt;
    const InnerPoints::Place own = points.place(cell, -points.move(cell));
    if (field.quantity == inner_value) return integrator.between(own, own);
    // The depth is not exact enough for a thin coating, so the line goes further and stops at the edge itself.
    const double depth = points.of(edge_depth, cell);
    if (field.quantity == edge_mean)
        return integrator.between(own, points.place(cell, depth + (depth + points.move(cell)) / 2));
    const std::size_t axis = field.axis, count = grid.points.at(axis);
    const bool is_at_wall = field.is_at_low_wall || (grid.has_walls(axis) && cell.at(axis) + 1 == count);
    Index3 next = cell;
    if (!is_at_wall) next.at(axis) = (cell.at(axis) + 1) % count;
    if (points.move(cell) == 0 && points.move(next) == 0) return std::nullopt;
    InnerPoints::Place other = points.place(next, -points.move(next));
    if (is_at_wall) other.at(axis) = field.is_at_low_wall ? -0.5 : static_cast<double>(count) - 0.5;
    if (next.at(axis) < cell.at(axis)) other.at(axis) += static_cast<double>(count);
    return integrator.between(own, other);
}

}  // namespace

std::function<double(const Index3&)> layer_field(const Problem& problem, const Geometry* geometry,
                                                 const GeometryField& field) {
    const SegmentMean& mean = problem.segment_means[field.part];
    const bool is_at_low_wall = field.is_at_low_wall;
    Index3 lines = problem.grid.points;
    const auto count = static_cast<std::ptrdiff_t>(std::exchange(lines.at(mean.axis), 1));
    const Index3& points = is_at_low_wall ? lines : problem.grid.points;
    std::vector<double> means(volume(points));
    each_cell(problem, mean, lines, [&](SegmentIntegrator& integrator, const Index3& first) {
        if (field.quantity != GeometryField::Quantity::segment_mean) return;
        integrator.along_line(first, is_at_low_wall ? -1 : 0, is_at_low_wall ? 0 : count,
                              [&](std::ptrdiff_t segment, double own) {
                                  Index3 cell = first;
                                  cell.at(mean.axis) = is_at_low_wall ? 0 : static_cast<std::size_t>(segment);
                                  means[flat_index(cell, points)] = own;
                              });
    });
    if (!mean.stops_at_edge && GeometryFields(problem).has(GeometryField::Quantity::edge_area)) {
        const InnerPoints inner(problem, *geometry);
        SegmentMean near = mean;
        near.stops_at_edge = field.quantity == GeometryField::Quantity::edge_mean;
        each_cell(problem, near, points, [&](SegmentIntegrator& integrator, const Index3& cell) {
            double& own = means[flat_index(cell, points)];
            own = mean_near_edge(integrator, inner, problem.grid, field, cell).value_or(own);
        });
    }
    return [points, means = std::move(means)](const Index3& cell) {
        return means[flat_index({cell[0] % points[0], cell[1] % points[1], cell[2] % points[2]}, points)];
    };
}

bool hides_resistance(const Problem& problem, NodeId diffusivity, std::size_t axis) {
    constexpr double much = 1.5;
    Index3 lines = problem.grid.points;
    const auto count = static_cast<std::ptrdiff_t>(std::exchange(lines.at(axis), 1));
    std::atomic<bool> hides = false;
    each_cell(problem, {diffusivity, axis}, lines, [&](SegmentIntegrator& integrator, const Index3& first) {
        if (hides) return;
        integrator.along_line(first, 0, count - 1, [&](std::ptrdiff_t segment, double own) {
            const auto place = static_cast<double>(segment);
            if (much * own < std::min(integrator.value_at(first, place), integrator.value_at(first, place + 1)))
                hides = true;
        });
    });
    return hides;
}

}  // namespace dapple
