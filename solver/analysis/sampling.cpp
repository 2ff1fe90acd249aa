#include "solver/analysis/sampling.hpp"

#include <algorithm>

#include "solver/formula/algebra.hpp"
#include "solver/formula/calculus.hpp"
#include "solver/model/host/host_field.hpp"
#include "solver/model/spectral/cubature.hpp"
#include "solver/support/bounds.hpp"

namespace dapple {
namespace {

/// Of a cell's sample and its neighbours'.
Bounds samples_around(Cubature& cubature, const Grid& grid, const LatticeIndex& index) {
    Bounds samples;
    samples.include(cubature.value_at(cubature.position_of(index, 0)));
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        for (const double side : {-1, 1}) {
            Position beside = cubature.position_of(index, 0);
            beside.at(axis) += side * grid.spacing(axis);
            samples.include(cubature.value_at(beside));
        }
    }
    return samples;
}

enum class Fault {
    any,
    hidden,      ///< A cell's average lies far outside the samples around it,
    hidden_peak  ///< and above them.
};

/// Null if the values at the points have no such fault.
std::shared_ptr<const Samples> cell_averages(const Problem& problem, NodeId formula, Fault fault) {
    constexpr double tolerance = 1e-9, negligible = 1e-6;
    const Grid& grid = problem.grid;
    Position anchor{};
    Region domain{};
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        anchor.at(axis) = grid.first_point(axis);
        domain.at(axis) = {grid.origin.at(axis), grid.origin.at(axis) + grid.size.at(axis)};
    }
    Cubature cubature(problem.graph, formula, grid, anchor, domain, tolerance);
    if (!cubature.is_finite()) return nullptr;

    const double cell = grid.measure() / static_cast<double>(volume(grid.points));
    std::map<Index3, double> corrections;
    double missed = 0;
    const bool jumps =
        std::ranges::any_of(problem.graph.walk({formula}), [&](NodeId id) { return can_jump(problem.graph[id].op); });
    for (const auto& [index, integral] : cubature.unresolved_cells(0)) {
        Index3 point{};
        for (std::size_t axis = 0; axis < 3; ++axis)
            point.at(axis) = static_cast<std::size_t>(index.at(axis)) % grid.points.at(axis);
        const double room = cubature.volume_around(index, 0), own = cubature.value_at(cubature.position_of(index, 0));
        const double excess = integral - room * own;
        corrections[point] += excess / cell;
        const Bounds around = samples_around(cubature, grid, index);
        const double above = integral - room * around.high, below = room * around.low - integral;
        const double notable = room * std::max(2 * around.half_width(), 0.01 * around.magnitude());
        // A smooth formula's average stays far closer to its sample than the neighbours do.
        const bool is_missed =
            fault == Fault::any ? jumps || std::abs(excess) > room * std::max(around.high - own, own - around.low) / 3
                                : above > notable || (fault == Fault::hidden && below > notable);
        if (is_missed) missed += std::abs(excess);
    }
    if (!(missed > negligible * cubature.magnitude()) || !std::isfinite(missed)) return nullptr;

    auto averages = std::make_shared<Samples>(grid.points);
    for (const Box& box : averages->boxes()) {
        std::vector<double> values;
        each_point(box, [&](const Index3& point) {
            const auto correction = corrections.find(point);
            const LatticeIndex index{std::int64_t(point[0]), std::int64_t(point[1]), std::int64_t(point[2])};
            values.push_back(cubature.value_at(cubature.position_of(index, 0)) +
                             (correction == corrections.end() ? 0 : correction->second));
        });
        averages->write(box, values);
    }
    return averages;
}

}  // namespace

std::vector<std::string> average_badly_sampled(Problem& problem) {
    constexpr std::size_t most_examined = 64;
    Graph& graph = problem.graph;
    std::vector<std::string> found;
    std::size_t examined = 0;
    NodeMap done;
    const auto is_atom = [](const Node& node) {
        return (node.uses & ~(uses_parameter | uses_position)) == 0 || node.op == Op::convolve;
    };
    // Finite volumes integrate the resistance of layers, which an average would lose. They miss only a thin conductor.
    std::vector<NodeId> integrated;
    for (const SegmentMean& mean : problem.segment_means) integrated.push_back(mean.formula);
    integrated = graph.walk(integrated, [](const Node& node) { return node.is_field; });
    const auto is_material = [&](NodeId id) {
        return graph[id].op != Op::coordinate && graph[id].is_field && std::ranges::count(integrated, id) > 0;
    };
    std::vector<NodeId> fluxes;
    for (const NodeId id : graph.walk(problem.formulas(&Species::remainder))) {
        if (is_operator(graph[id].op)) fluxes.push_back(id);
    }
    fluxes = graph.walk(fluxes);
    std::function<NodeId(NodeId)> replace = [&](NodeId id) {
        const Node node = graph[id];
        if (node.op == Op::convolve)
            return graph.apply(node.op, {node.operands[0], rewrite(graph, node.argument(), is_atom, replace, done)});
        const std::vector<NodeId> parts = graph.walk({id});
        const bool holds_walls = std::ranges::any_of(parts, [&](NodeId part) { return graph[part].op == Op::profile; });
        if (!node.is_field || node.op == Op::coordinate || holds_walls || ++examined > most_examined) return id;
        const std::shared_ptr<const Samples> averages = cell_averages(
            problem, id,
            std::ranges::any_of(parts, is_material) && std::ranges::count(fluxes, id) > 0 ? Fault::hidden_peak
                                                                                          : Fault::any);
        if (!averages) return id;
        found.push_back(problem.print(id));
        problem.inputs.push_back({.name = "(" + found.back() + ")", .coarsened = {averages}});
        return graph.leaf(Op::input, static_cast<std::uint32_t>(problem.inputs.size() - 1));
    };
    for (Species& species : problem.species) {
        for (NodeId* formula : {&species.initial, &species.remainder})
            *formula = rewrite(graph, *formula, is_atom, replace, done);
        std::vector<BoundaryCondition*> walls{&species.edge};
        for (AxisBoundary& ends : species.boundary) walls.insert(walls.end(), {&ends.front(), &ends.back()});
        for (BoundaryCondition* wall : walls) {
            if (wall->has_value()) wall->value = rewrite(graph, wall->value, is_atom, replace, done);
        }
    }
    for (Event& event : problem.events) {
        for (auto& new_value : event.new_values)
            new_value.second = rewrite(graph, new_value.second, is_atom, replace, done);
    }
    return found;
}

std::vector<std::string> find_hidden_features(Problem problem, double end) {
    constexpr std::size_t most_examined = 16;
    Graph& graph = problem.graph;
    std::vector<NodeId> roots = problem.formulas(&Species::remainder);
    for (const Species& species : problem.species) {
        for (const BoundaryCondition& wall : species.walls()) {
            if (wall.has_value()) roots.push_back(wall.value);
        }
    }
    const auto is_moving = [](const Node& node) {
        return (node.uses & ~uses_parameter) == (uses_position | uses_time);
    };
    const auto is_time = [](const Node& node) { return node.op == Op::time; };
    std::vector<std::string> found;
    std::size_t examined = 0;
    for (const NodeId id : graph.walk(roots, std::not_fn(is_moving))) {
        const auto holds_walls = [&](NodeId part) { return graph[part].op == Op::profile; };
        if (!is_moving(graph[id]) || std::ranges::any_of(graph.walk({id}), holds_walls) || ++examined > most_examined)
            continue;
        const auto is_hidden_at = [&](double share) {
            const auto then = [&](NodeId) { return graph.number(std::lerp(problem.clock.start, end, share)); };
            NodeMap done;
            const NodeId fixed = rewrite(graph, id, is_time, then, done);
            return graph[fixed].is_field && cell_averages(problem, fixed, Fault::hidden);
        };
        if (std::ranges::any_of(std::array{0.0, 0.1459, 0.382, 0.618, 0.854}, is_hidden_at))
            found.push_back(problem.print(id));
    }
    return found;
}

Problem without_random_start(Problem problem) {
    Graph& graph = problem.graph;
    const auto is_random = [](const Node& node) { return own_uses(node.op) == uses_random; };
    const auto mean = [&](NodeId id) { return graph.number(graph[id].op == Op::rand ? 0.5 : 0); };
    NodeMap done;
    for (Species& species : problem.species) species.initial = rewrite(graph, species.initial, is_random, mean, done);
    return problem;
}

}  // namespace dapple
