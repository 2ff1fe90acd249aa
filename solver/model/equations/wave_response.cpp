#include "solver/model/equations/wave_response.hpp"

#include <algorithm>
#include "solver/formula/calculus.hpp"

namespace dapple {
namespace {

int own_order(const Node& node) { return node.op == Op::lap ? 2 : node.op == Op::derivative ? 1 : 0; }

std::vector<std::array<double, 3>> wave_directions(std::size_t dimensions) {
    std::vector<std::array<double, 3>> directions;
    for (int code = 14; code < 27; ++code) {
        const std::array<int, 3> steps{code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1};
        if (std::any_of(steps.begin() + dimensions, steps.end(), [](int step) { return step != 0; })) continue;
        const double length = std::hypot(steps[0], steps[1], steps[2]);
        directions.push_back({steps[0] / length, steps[1] / length, steps[2] / length});
    }
    return directions;
}

}  // namespace

int derivative_order(const Graph& graph, NodeId formula, NodeId species) {
    std::unordered_map<NodeId, int> orders;
    for (const NodeId id : graph.walk({formula})) {
        int order = id == species ? 0 : -1;
        for (const NodeId operand : graph[id].operands) order = std::max(order, orders.at(operand));
        if (order >= 0 && is_operator(graph[id].op))
            order = own_order(graph[id]) == 0 ? -1 : order + own_order(graph[id]);
        orders[id] = order;
    }
    return orders.at(formula);
}

std::vector<SpeciesOrder> derivative_orders(const Graph& graph, NodeId formula, std::size_t count) {
    std::vector<SpeciesOrder> found(count);
    std::unordered_map<NodeId, SpeciesOrder> orders{{formula, {0, 0}}};
    const std::vector<NodeId> nodes =
        graph.walk({formula}, [](const Node& node) { return (node.uses & uses_species) != 0; });
    for (const NodeId id : std::vector(nodes.rbegin(), nodes.rend())) {
        const Node& node = graph[id];
        const SpeciesOrder own = orders[id];
        if (node.op == Op::species && node.index < count) found[node.index] = own;
        if (own.highest < 0 || (is_operator(node.op) && own_order(node) == 0)) continue;
        for (std::size_t i = 0; i < node.operands.size(); ++i) {
            const bool is_product = node.op == Op::multiply || (node.op == Op::divide && i == 1);
            const bool is_bare = own.bare >= 0 && !(is_product && graph[node.operands[1 - i]].has_derivative());
            SpeciesOrder& inner = orders[node.operands[i]];
            inner.highest = std::max(inner.highest, own.highest + own_order(node));
            if (is_bare) inner.bare = std::max(inner.bare, own.bare + own_order(node));
        }
    }
    return found;
}

Formula wave_coefficient(Graph& graph, NodeId formula, NodeId species, int order,
                         const std::array<double, 3>& direction) {
    const auto is_known = [&](NodeId id) {
        return describe(graph[id].op).apply == nullptr || (graph[id].uses & uses_species) == 0 ||
               (order > 0 && !graph[id].has_derivative());
    };
    return differentiate(graph, formula, is_known, [&](NodeId id) {
        const Node node = graph[id];
        if (own_order(node) == 0 || own_order(node) > order)
            return zero(graph).number(id == species && order == 0 ? 1 : 0);
        const double share = node.op == Op::derivative ? direction.at(OperatorCode::unpack(node.index).axis) : 1;
        return zero(graph).number(share) *
               wave_coefficient(graph, node.argument(), species, order - own_order(node), direction);
    });
}

Formula greatest_coefficient(Problem& problem, NodeId formula, NodeId species, int order, bool takes_magnitude) {
    std::vector<NodeId> seen;
    Formula greatest = zero(problem.graph);
    for (const auto& direction : wave_directions(problem.box().dimensions)) {
        const Formula coefficient = wave_coefficient(problem.graph, formula, species, order, direction);
        if (coefficient.is(0) || std::ranges::count(seen, coefficient.id) > 0) continue;
        const Formula damping = takes_magnitude  ? coefficient.call(Op::abs)
                                : order % 4 == 0 ? -coefficient
                                                 : coefficient;
        greatest = seen.empty() ? damping : greatest.call(Op::max, damping);
        seen.push_back(coefficient.id);
    }
    return greatest;
}

}  // namespace dapple
