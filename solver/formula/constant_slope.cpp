#include "solver/formula/constant_slope.hpp"

#include <algorithm>
#include <cmath>
#include "solver/formula/calculus.hpp"
#include "solver/formula/substitution.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

bool is_polynomial_step(const Graph& graph, const Node& node) {
    if (node.op == Op::divide) return graph[node.operands[1]].is_constant();
    if (node.op != Op::pow) return node.op >= Op::negate && node.op <= Op::multiply;
    const Node& power = graph[node.operands[1]];
    return power.op == Op::number && power.value >= 0 && power.value == std::floor(power.value);
}

/// With arbitrary values for its unknowns: the same ones in every draw for those that are constant.
double arbitrary_value(const Graph& graph, const std::vector<NodeId>& nodes, std::uint64_t draw) {
    std::unordered_map<NodeId, double> values;
    for (const NodeId id : nodes) {
        const Node& node = graph[id];
        const std::uint64_t bits = hash_combine(hash_combine(1, id), node.is_constant() ? 0 : draw);
        values[id] = node.op == Op::number ? node.value : 0.5 + static_cast<double>(bits >> 11U) * 0x1p-53;
        if (!is_polynomial_step(graph, node)) continue;
        Arguments operands{};
        std::ranges::transform(node.operands, operands.begin(), [&](NodeId operand) { return values.at(operand); });
        values[id] = describe(node.op).apply(operands);
    }
    return values.at(nodes.back());
}

}  // namespace

// A polynomial that is not constant takes one value at three arbitrary points only by a fluke (Schwartz 1980).
Formula constant_slope(Graph& graph, NodeId formula, NodeId leaf) {
    constexpr double rounding = 1e-11;
    const Formula none = zero(graph);
    const auto is_unknown = [&](NodeId id) { return !is_polynomial_step(graph, graph[id]); };
    const Formula slope =
        differentiate(graph, formula, is_unknown, [&](NodeId id) { return none.number(id == leaf ? 1 : 0); });
    const std::vector<NodeId> nodes =
        graph.walk({slope.id}, [&](const Node& node) { return is_polynomial_step(graph, node); });
    const double first = arbitrary_value(graph, nodes, 1);
    for (const std::uint64_t draw : {2U, 3U}) {
        if (!(std::abs(arbitrary_value(graph, nodes, draw) - first) < rounding * std::abs(first))) return none;
    }
    NodeMap zeros;
    for (const NodeId id : nodes) {
        if (is_unknown(id) && !graph[id].is_constant()) zeros[id] = none.id;
    }
    return {&graph, substituted(graph, slope.id, std::move(zeros))};
}

}  // namespace dapple
