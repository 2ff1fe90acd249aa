#include "solver/model/host/state_sample.hpp"

#include <algorithm>
#include <set>
#include "solver/model/host/point_sampler.hpp"

namespace dapple {
namespace {

/// A bundle is two lines wide, so that its points have neighbours along every axis. A very long one has gaps.
std::vector<Box> sampled_boxes(const Grid& grid) {
    constexpr std::size_t most_points = 1 << 14, least_bundles = 4, stretch = 512;
    if (volume(grid.points) <= most_points) return {{{}, grid.points}};
    std::vector<Box> boxes;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const std::size_t length = grid.points.at(axis), stride = divide_up(length, most_points) * stretch;
        const std::size_t bundles = most_points / (grid.dimensions * length << (grid.dimensions - 1));
        std::set<Index3> starts;
        Box box;
        for (Index3 point : scattered_points(grid, std::max(bundles, least_bundles))) {
            for (std::size_t other = 0; other < grid.dimensions; ++other)
                point.at(other) = other == axis ? 0 : std::min(point.at(other), grid.points.at(other) - 2);
            starts.insert(point);
        }
        for (std::size_t other = 0; other < 3; ++other) box.extent.at(other) = other < grid.dimensions ? 2 : 1;
        for (const Index3& start : starts) {
            box.first = start;
            for (std::size_t& first = box.first.at(axis);
                 first<length; first += length> most_points ? stride : length) {
                box.extent.at(axis) = length > most_points ? std::min(stretch, length - first) : length;
                boxes.push_back(box);
            }
        }
    }
    return boxes;
}

double greatest_magnitude(const StateSample::Field& field) {
    double greatest = 0;
    for (const double value : field) greatest = std::abs(value) > greatest ? std::abs(value) : greatest;
    return greatest;
}

/// Below this share of the range a step is no jump, and a jump is so many times as steep as its surroundings.
constexpr double least_jump = 0.05, jump_contrast = 8;

}  // namespace

Bounds bounds_of(const StateSample::Field& field) {
    Bounds bounds;
    bounds.include(field);
    return bounds.is_empty() ? Bounds{0, 0} : bounds;
}

StateSample::StateSample(const Problem& problem, double time, const Source& source)
    : problem_(problem), time_(time), species_(problem.own_species().size()) {
    const Grid& grid = problem.grid;
    for (const Box& box : sampled_boxes(grid)) {
        ++boxes_;
        const std::vector<double> values = source(box);
        for (std::size_t s = 0; s < species_.size(); ++s) {
            const auto own = std::span(values).subspan(s * volume(box.extent), volume(box.extent));
            species_[s].insert(species_[s].end(), own.begin(), own.end());
        }
        each_point(box, [&](const Index3& point) {
            std::array<std::uint32_t, 3>& next = next_.emplace_back();
            for (std::size_t axis = 0, stride = 1; axis < 3; stride *= box.extent.at(axis++)) {
                const std::size_t count = box.extent.at(axis), along = point.at(axis) - box.first.at(axis);
                const bool wraps = count > 2 && count == grid.points.at(axis) && !grid.has_walls(axis);
                next.at(axis) = static_cast<std::uint32_t>(along + 1 < count ? points_.size() + stride
                                                           : wraps           ? points_.size() - along * stride
                                                                             : no_point);
            }
            points_.push_back(point);
        });
    }
}

StateSample StateSample::of_formulas(const Problem& problem, const std::vector<NodeId>& initial_values) {
    PointSampler initial(problem, initial_values);
    initial.draw_random_numbers();
    return {problem, problem.clock.start, [&](const Box& box) {
                std::vector<double> values(volume(box.extent) * initial_values.size());
                std::size_t number = 0;
                each_point(box, [&](const Index3& point) {
                    const std::span<const double> found = initial(place_of_point(point), problem.clock.start);
                    for (std::size_t s = 0; s < found.size(); ++s) values[s * volume(box.extent) + number] = found[s];
                    ++number;
                });
                return values;
            }};
}

std::vector<double> StateSample::state_at(std::size_t point) const {
    std::vector<double> state(species_.size());
    for (std::size_t s = 0; s < state.size(); ++s) state[s] = species_[s][point];
    return state;
}

StateSample::Field StateSample::evaluate(NodeId formula, const SampleShift& shift) const {
    const Graph& graph = problem_.graph;
    const bool is_plain = shift.higher == 0 && shift.later == 0;
    if (is_plain && last_ && last_->first == formula) return last_->second;
    std::vector<std::size_t> read;
    for (const NodeId id : graph.walk({formula})) {
        if (graph[id].op == Op::species && graph[id].index < species_.size()) read.push_back(graph[id].index);
    }
    PointSampler sample(problem_, {formula});
    Field field(points_.size());
    std::vector<double> state(problem_.species.size());
    for (std::size_t i = 0; i < field.size(); ++i) {
        for (const std::size_t s : read) state[s] = species_[s][i] + (s == shift.species ? shift.higher : 0);
        field[i] = i > 0 && !graph[formula].is_field
                       ? field[0]
                       : sample(place_of_point(points_[i]), time_ + shift.later, state)[0];
    }
    if (is_plain) last_ = {formula, field};
    return field;
}

StateSample::Field StateSample::differences(const Field& field, std::size_t axis) const {
    Field found(field.size(), NAN);
    for (std::size_t i = 0; i < field.size(); ++i) {
        if (const std::uint32_t next = next_[i].at(axis); next != no_point) found[i] = field[next] - field[i];
    }
    return found;
}

double StateSample::steepest(const Field& field) const {
    double greatest = 0;
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis)
        greatest = std::max(greatest, greatest_magnitude(differences(field, axis)));
    return greatest;
}

// The surroundings lie two cells away, since the edge in an image passes through a pixel.
double StateSample::jump(const Field& field) const {
    const double least = least_jump * 2 * bounds_of(field).half_width();
    double greatest = 0;
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        const Field steps = differences(field, axis);
        std::size_t steep = 0, flat = 0;
        double found = 0;
        for (std::size_t i = 0; i < steps.size(); ++i) {
            steep += std::abs(steps[i]) > least ? 1U : 0U, flat += std::abs(steps[i]) <= least ? 1U : 0U;
            std::array<double, 5> run{};
            std::size_t length = 0;
            for (std::size_t at = i; length < run.size() && at != no_point; at = next_[at].at(axis))
                run.at(length++) = std::abs(steps[at]);
            if (length == run.size() && run[2] > least && run[2] > jump_contrast * run[0] &&
                run[2] > jump_contrast * run[4])
                found = std::max(found, run[2]);
        }
        if (steep < flat) greatest = std::max(greatest, found);
    }
    return greatest;
}

double StateSample::jump_at_walls(std::size_t number) const {
    const Field& field = species_[number];
    const double least = least_jump * 2 * bounds_of(field).half_width();
    double greatest = 0;
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        for (std::size_t side = 0; side < 2; ++side) {
            const BoundaryCondition& wall = problem_.species[number].boundary.at(axis).at(side);
            if (!wall.is_fixed()) continue;
            const Field held = evaluate(wall.value), steps = differences(field, axis);
            for (std::size_t i = 0; i < field.size(); ++i) {
                if (points_[i].at(axis) != side * (problem_.grid.points.at(axis) - 2)) continue;
                const double gap = std::abs(field[i] + (side == 0 ? -0.5 : 1.5) * steps[i] - held[i]);
                if (gap > least && gap > jump_contrast * std::abs(steps[i])) greatest = std::max(greatest, gap);
            }
        }
    }
    return greatest;
}

double StateSample::ripple(const Field& field) const {
    constexpr int order = 8;
    double greatest = 0;
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        Field steps = field;
        for (int i = 0; i < order; ++i) steps = differences(steps, axis);
        greatest = std::max(greatest, std::ldexp(greatest_magnitude(steps), -order));
    }
    return greatest;
}

bool StateSample::is_void(const Field& field, std::size_t point, double level) const {
    if (!(std::abs(field[point]) <= level)) return false;
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        const std::uint32_t next = next_[point].at(axis);
        if (next == no_point || !(std::abs(field[next]) <= level)) return false;
    }
    return true;
}

}  // namespace dapple
