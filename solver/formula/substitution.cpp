#include "solver/formula/substitution.hpp"

namespace dapple {

bool vanishes_with(Graph& graph, NodeId root, NodeMap values) {
    const NodeId there = substituted(graph, root, std::move(values));
    return graph[there].is_zero();
}

NodeId substituted(Graph& graph, NodeId root, NodeMap values) {
    for (const NodeId id : graph.walk({root})) {
        if (values.contains(id)) continue;
        Node node = graph[id];
        for (NodeId& operand : node.operands) operand = values.at(operand);
        const auto is_zero = [&](std::size_t i) { return graph[node.operands[i]].is_zero(); };
        const bool follows_first = node.op == Op::divide || node.op == Op::pow || is_operator(node.op);
        const bool vanishes = (node.op == Op::multiply && (is_zero(0) || is_zero(1))) || (follows_first && is_zero(0));
        values[id] = node.operands.empty() ? id
                     : vanishes            ? graph.number(0)
                                           : graph.apply(node.op, node.operands, node.index);
    }
    return values.at(root);
}

}  // namespace dapple
