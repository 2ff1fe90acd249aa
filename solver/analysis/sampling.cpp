#include "solver/analysis/sampling.hpp"

#include <algorithm>

#include "solver/formula/algebra.hpp"
#include "solver/formula/calculus.hpp"
#include "solver/model/host/host_field.hpp"
#include "solver/model/spectral/cubature.hpp"

namespace dapple {
namespace {

/// The greatest difference between a cell's sample and its neighbours'.
double variation_around(Cubature& cubature, const Grid& grid, const LatticeIndex& index) {
    const double own = cubature.value_at(cubature.position_of(index, 0));
    double variation = 0;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        for (const double side : {-1, 1}) {
            Position beside = cubature.position_of(index, 0);
            beside.at(axis) += side * grid.spacing(axis);
            variation = std::max(variation, std::abs(cubature.value_at(beside) - own));
        }
    }
    return variation;
}

/// Null if the values at the points will do.
std::shared_ptr<const Samples> cell_averages(const Problem& problem, NodeId formula) {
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
        const double excess =
            integral - cubature.volume_around(index, 0) * cubature.value_at(cubature.position_of(index, 0));
        corrections[point] += excess / cell;
        // A smooth formula's average stays far closer to its sample than the neighbours do.
        if (jumps || std::abs(excess) > cubature.volume_around(index, 0) * variation_around(cubature, grid, index) / 3)
            missed += std::abs(excess);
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
    std::function<NodeId(NodeId)> replace = [&](NodeId id) {
        const Node node = graph[id];
        if (node.op == Op::convolve)
            return graph.apply(node.op, {node.operands[0], rewrite(graph, node.argument(), is_atom, replace, done)});
        const std::vector<NodeId> parts = graph.walk({id});
        const bool holds_walls = std::ranges::any_of(parts, [&](NodeId part) { return graph[part].op == Op::profile; });
        if (!node.is_field || node.op == Op::coordinate || holds_walls || ++examined > most_examined) return id;
        const std::shared_ptr<const Samples> averages = cell_averages(problem, id);
        if (!averages) return id;
        found.push_back(problem.print(id));
        problem.inputs.push_back({.name = "(" + found.back() + ")", .coarsened = {averages}});
        return graph.leaf(Op::input, static_cast<std::uint32_t>(problem.inputs.size() - 1));
    };
    for (Species& species : problem.species) {
        for (NodeId* formula : {&species.initial, &species.remainder})
            *formula = rewrite(graph, *formula, is_atom, replace, done);
    }
    for (Event& event : problem.events) {
        for (auto& new_value : event.new_values)
            new_value.second = rewrite(graph, new_value.second, is_atom, replace, done);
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
