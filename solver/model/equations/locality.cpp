#include "solver/model/equations/locality.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>
#include "solver/formula/calculus.hpp"
#include "solver/model/equations/scaled_divergence.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/host/point_sampler.hpp"

namespace dapple {
namespace {

bool jumps_in_space(const Graph& graph, NodeId formula) {
    return std::ranges::any_of(graph.walk({formula}), [&](NodeId id) {
        const Node& node = graph[id];
        return can_jump(node.op) && (node.op == Op::choose ? graph[node.operands[0]].is_field : node.is_field);
    });
}

/// The magnitude of a coefficient at the start, on lines through the grid.
struct Magnitudes {
    double least = INFINITY, most = 0, steepest = 0;  ///< The last is between neighbours.
};

Magnitudes magnitudes_of(const Problem& problem, NodeId coefficient, const std::vector<NodeId>& initial_values) {
    constexpr std::size_t lines = 24, longest = 4096;
    const Grid& grid = problem.grid;
    PointSampler initial(problem, initial_values), sample(problem, {coefficient});
    const auto value_at = [&](const Index3& point) {
        return sample(place_of_point(point), problem.clock.start,
                      initial(place_of_point(point), problem.clock.start))[0];
    };
    const auto is_pointwise = [](const Node& node) { return describe(node.op).apply != nullptr; };
    const auto is_sampled = [&](NodeId id) {
        return (own_uses(problem.graph[id].op) & (uses_position | uses_species | uses_input)) != 0;
    };
    if (std::ranges::none_of(problem.graph.walk({coefficient}, is_pointwise), is_sampled)) {
        const double value = std::abs(value_at({}));
        return std::isfinite(value) ? Magnitudes{value, value, 0} : Magnitudes{};
    }
    Magnitudes found;
    for (Index3 point : scattered_points(grid, grid.dimensions == 1 ? 0 : lines)) {
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
            const std::size_t count = grid.points.at(axis), own = point.at(axis);
            double next = NAN;
            for (std::size_t index = 0; index < count; index += divide_up(count, longest)) {
                point.at(axis) = index;
                const double value = count <= longest && !std::isnan(next) ? std::exchange(next, NAN) : value_at(point);
                if (!std::isfinite(value)) continue;
                found.least = std::min(found.least, std::abs(value)),
                found.most = std::max(found.most, std::abs(value));
                point.at(axis) = grid.has_walls(axis) ? std::min(index + 1, count - 1) : (index + 1) % count;
                found.steepest = std::max(found.steepest, std::abs((next = value_at(point)) - value));
            }
            point.at(axis) = own;
        }
    }
    return found;
}

}  // namespace

std::optional<std::string> find_rough_transport(Problem& problem, std::size_t species, NodeId rate,
                                                const std::vector<NodeId>& initial_values) {
    constexpr double steep = 0.5, vanishing = 1e-9, ringing_peclet = 2;
    const Graph& graph = problem.graph;
    const Grid& grid = problem.grid;
    const Species& own = problem.species[species];
    const int order = derivative_order(graph, rate, own.value);
    if (order < 1) return std::nullopt;
    const NodeId diffusivity = greatest_coefficient(problem, rate, own.value, std::max(2, order - order % 2), true).id;
    const Magnitudes diffusion = magnitudes_of(problem, diffusivity, initial_values);
    const bool has_jump = jumps_in_space(graph, initial_values[species]),
               varies = graph[diffusivity].is_field && !graph[diffusivity].has_derivative();
    const bool follows_species = (graph[diffusivity].uses & uses_species) != 0;
    if (varies &&
        (jumps_in_space(graph, diffusivity) || (!follows_species && diffusion.steepest > steep * diffusion.most)))
        return fmt::format("the diffusivity of {} jumps", own.name);
    const bool has_random_start = (graph[initial_values[species]].uses & uses_random) != 0;
    if (varies && diffusion.least <= vanishing * diffusion.most && !(has_random_start && diffusion.most == 0) &&
        (follows_species || diffusion.most > 0))
        return fmt::format("the diffusion of {} vanishes in places", own.name);
    if (order > 2) return std::nullopt;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        if (varies && has_jump && !grid.has_walls(axis))
            return fmt::format("{} starts with a jump, under a variable diffusivity", own.name);
        std::array<double, 3> direction{};
        direction.at(axis) = 1;
        const NodeId speed = wave_coefficient(problem.graph, rate, own.value, 1, direction).id;
        if (!has_jump && !grid.has_walls(axis)) continue;
        if (magnitudes_of(problem, speed, initial_values).most * grid.spacing(axis) > ringing_peclet * diffusion.most)
            return fmt::format("the drift of {} outruns its diffusion across a cell, {}", own.name,
                               has_jump ? "from a jump" : "towards a wall");
    }
    return std::nullopt;
}

bool is_curved_at_held_wall(Problem& problem, const Species& species, NodeId rate) {
    Graph& graph = problem.graph;
    if (derivative_order(graph, rate, species.value) != 2) return false;
    const NodeId reaction = split_pointwise(graph, rate).pointwise.id;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        std::array<double, 3> direction{};
        direction.at(axis) = 1;
        for (std::size_t side = 0; side < 2; ++side) {
            if (!species.boundary.at(axis).at(side).is_fixed()) continue;
            const NodeId speed = wave_coefficient(graph, rate, species.value, 1, direction).id;
            const auto at_wall = [&](NodeId id) {
                if (graph[id].op == Op::coordinate && graph[id].index == axis)
                    return Interval::of(problem.grid.origin.at(axis) +
                                        static_cast<double>(side) * problem.grid.size.at(axis));
                if (graph[id].op != Op::species) return Interval{};
                const BoundaryCondition& wall = problem.species[graph[id].index].boundary.at(axis).at(side);
                return wall.is_fixed() ? Interval::of(graph[wall.value].value) : Interval{};
            };
            IntervalEvaluator evaluator(graph, {reaction, speed});
            if (!std::ranges::all_of(evaluator.evaluate(at_wall),
                                     [](const Interval& own) { return own.magnitude() < 1e-14; }))
                return true;
        }
    }
    return false;
}

std::optional<NodeId> find_ambiguous_drift(Problem& problem, const Species& species, NodeId rate) {
    constexpr double nothing = 1e-9;
    const Grid& grid = problem.grid;
    for (const auto& [velocity, axis] : read_terms(problem.graph, rate, species.value).drifts) {
        if ((problem.graph[velocity.id].uses & uses_species) != 0) continue;
        PointSampler sample(problem, {velocity.id});
        double anywhere = 0, at_walls = 0, time = problem.clock.start;
        for (const Index3& point : scattered_points(grid, 32)) {
            PointSampler::Place place = place_of_point(point);
            anywhere = std::max(anywhere, std::abs(sample(place, time += 0.37)[0]));
            for (std::size_t side = 0; side < 2; ++side) {
                place.at(axis) = static_cast<double>(side * grid.points.at(axis)) - 0.5;
                if (species.boundary.at(axis).at(side).kind == BoundaryCondition::Kind::no_flux)
                    at_walls = std::max(at_walls, std::abs(sample(place, time)[0]));
            }
        }
        if (at_walls > nothing * anywhere)
            return problem.graph.apply(Op::derivative, {species.value}, static_cast<std::uint32_t>(axis));
    }
    return std::nullopt;
}

}  // namespace dapple
