#include "solver/model/equations/locality.hpp"

#include <algorithm>
#include "solver/formula/calculus.hpp"
#include "solver/model/equations/scaled_divergence.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/host/point_sampler.hpp"

namespace dapple {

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
        PointSampler sample(problem, {velocity.id, problem.shape.value_or(problem.graph.number(1))});
        double anywhere = 0, at_walls = 0, time = problem.clock.start;
        for (const Index3& point : scattered_points(grid, 32)) {
            PointSampler::Place place = place_of_point(point);
            anywhere = std::max(anywhere, std::abs(sample(place, time += 0.37)[0]));
            for (std::size_t side = 0; side < 2; ++side) {
                place.at(axis) = static_cast<double>(side * grid.points.at(axis)) - 0.5;
                if (species.boundary.at(axis).at(side).kind == BoundaryCondition::Kind::no_flux &&
                    sample(place, time)[1] != 0)
                    at_walls = std::max(at_walls, std::abs(sample(place, time)[0]));
            }
        }
        if (at_walls > nothing * anywhere)
            return problem.graph.apply(Op::derivative, {species.value}, static_cast<std::uint32_t>(axis));
    }
    return std::nullopt;
}

}  // namespace dapple
