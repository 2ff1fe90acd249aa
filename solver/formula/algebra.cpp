#include "solver/formula/algebra.hpp"

#include <algorithm>

namespace dapple {
namespace {

std::optional<Formula> negated(Formula a) {
    const Node& node = (*a.graph)[a.id];
    return node.op == Op::negate ? std::optional(Formula{a.graph, node.operands[0]}) : std::nullopt;
}

}  // namespace

Formula operator-(Formula a) {
    if (const auto positive = negated(a)) return *positive;
    return a.is(0) ? a : a.call(Op::negate);
}

Formula operator+(Formula a, Formula b) {
    if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
    const auto positive = negated(b);
    return positive ? a.call(Op::subtract, *positive) : a.call(Op::add, b);
}

Formula operator-(Formula a, Formula b) { return a + -b; }

Formula operator*(Formula a, Formula b) {
    if (a.is(0) || b.is(1)) return a;
    if (b.is(0) || a.is(1)) return b;
    if (a.is(-1) || b.is(-1)) return a.is(-1) ? -b : -a;
    if (const auto positive = negated(a)) return -(*positive * b);
    if (const Node& factor = (*a.graph)[a.id]; factor.op == Op::number && factor.value < 0) return -(-a * b);
    return a.call(Op::multiply, b);
}

Formula operator/(Formula a, Formula b) { return a.is(0) || b.is(1) ? a : a.call(Op::divide, b); }

Formula choose(Formula condition, Formula a, Formula b) {
    if ((*a.graph)[condition.id].op == Op::number) return condition.is(0) ? b : a;
    return a.id == b.id ? a : Formula{a.graph, a.graph->apply(Op::choose, {condition.id, a.id, b.id})};
}

bool contains(const Graph& graph, NodeId root, NodeId part) {
    const auto may_hold = [&](const Node& node) { return graph.id_of(node) > part; };
    return std::ranges::count(graph.walk({root}, may_hold), part) > 0;
}

NodeId rewrite(Graph& graph, NodeId root, const Graph::Filter& is_atom, const std::function<NodeId(NodeId)>& replace,
               NodeMap& done) {
    if (const auto known = done.find(root); known != done.end()) return known->second;
    const auto is_open = [&](const Node& node) { return !done.contains(graph.id_of(node)) && !is_atom(node); };
    for (const NodeId id : graph.walk({root}, is_open)) {
        if (done.contains(id)) continue;
        Node node = graph[id];  // a copy, as the graph grows
        NodeId result = id;
        if (is_atom(graph[id])) {
            result = replace(id);
        } else if (!node.operands.empty()) {
            for (NodeId& operand : node.operands) operand = done.at(operand);
            result = graph.apply(node.op, node.operands, node.index);
        }
        done[id] = result;
    }
    return done.at(root);
}

std::vector<Summand> summands(Graph& graph, NodeId root, const Graph::Filter& opens, const Graph::Filter& is_factor) {
    const auto has_factor = [&](const Node& node, std::size_t i) { return is_factor(graph[node.operands[i]]); };
    const auto is_linear = [&](const Node& node) {
        if (!node.is_field || !opens(node)) return false;
        if (node.op == Op::multiply) return has_factor(node, 0) || has_factor(node, 1);
        if (node.op == Op::divide) return has_factor(node, 1);
        return node.op == Op::add || node.op == Op::subtract || node.op == Op::negate;
    };
    // Coefficients flow from the root to the atoms, so a shared node is visited once.
    std::unordered_map<NodeId, Formula> coefficients{{root, zero(graph).number(1)}};
    const auto pass_on = [&](NodeId to, Formula share) {
        const auto [entry, is_new] = coefficients.emplace(to, share);
        if (!is_new) entry->second = entry->second + share;
    };
    std::vector<Summand> found;
    std::vector<NodeId> order = graph.walk({root}, is_linear);
    std::reverse(order.begin(), order.end());
    for (const NodeId id : order) {
        if (!coefficients.contains(id)) continue;
        const Node node = graph[id];
        const Formula coefficient = coefficients.at(id);
        if (!is_linear(node)) {
            found.push_back({coefficient, id});
        } else if (node.op == Op::multiply || node.op == Op::divide) {
            const std::size_t factor = has_factor(node, 1) ? 1 : 0;
            const Formula scale{&graph, node.operands[factor]};
            pass_on(node.operands[1 - factor], node.op == Op::divide ? coefficient / scale : coefficient * scale);
        } else {
            if (node.op != Op::negate) pass_on(node.operands[0], coefficient);
            pass_on(node.operands.back(), node.op == Op::add ? coefficient : -coefficient);
        }
    }
    std::reverse(found.begin(), found.end());
    return found;
}

std::vector<Factor> factors_of(Graph& graph, NodeId root) {
    constexpr std::size_t most_opened = 48;
    std::vector<Factor> factors, waiting{{root, false}};
    for (std::size_t opened = 0; !waiting.empty();) {
        const auto [id, divides] = waiting.back();
        waiting.pop_back();
        const Node node = graph[id];
        const bool inverts = node.op == Op::pow && graph[node.operands[1]].is_number(-1);
        const bool is_product = node.op == Op::multiply || node.op == Op::divide;
        if (!(inverts || is_product || node.op == Op::negate) || opened++ >= most_opened) {
            if (!node.is_number(1)) factors.push_back({id, divides});
            continue;
        }
        if (node.op == Op::negate) factors.push_back({graph.number(-1), false});
        if (is_product) waiting.push_back({node.operands[1], divides != (node.op == Op::divide)});
        waiting.push_back({node.operands[0], divides != inverts});
    }
    return factors;
}

Formula product_of(Graph& graph, const std::vector<Factor>& factors) {
    Formula numerator = zero(graph).number(1), denominator = numerator;
    for (const auto& [node, divides] : factors) {
        Formula& product = divides ? denominator : numerator;
        product = product * Formula{&graph, node};
    }
    return numerator / denominator;
}

}  // namespace dapple
