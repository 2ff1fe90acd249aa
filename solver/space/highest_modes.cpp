#include "solver/space/highest_modes.hpp"

#include "solver/formula/algebra.hpp"

namespace dapple {
namespace {

/// A flux as coefficient * slope + rest.
struct SlopeTerm {
    Formula coefficient, rest;
};

bool is_sum_or_product(const Node& node) {
    return node.op == Op::add || node.op == Op::subtract || node.op == Op::negate || node.op == Op::multiply ||
           node.op == Op::divide;
}

SlopeTerm split_off(Graph& graph, NodeId flux, NodeId slope) {
    std::unordered_map<NodeId, SlopeTerm> found;
    const Formula none = zero(graph);
    for (const NodeId id : graph.walk({flux}, is_sum_or_product)) {
        const Node node = graph[id];
        SlopeTerm term = id == slope ? SlopeTerm{none.number(1), none} : SlopeTerm{none, {&graph, id}};
        if (is_sum_or_product(node)) {
            const Formula left{&graph, node.operands.front()}, right{&graph, node.operands.back()};
            const auto [a, of_a] = found.at(left.id);
            const auto [b, of_b] = found.at(right.id);
            const SlopeTerm own = node.op == Op::add        ? SlopeTerm{a + b, of_a + of_b}
                                  : node.op == Op::subtract ? SlopeTerm{a - b, of_a - of_b}
                                  : node.op == Op::negate   ? SlopeTerm{-a, -of_a}
                                  : a.is(0)               ? SlopeTerm{node.op == Op::divide ? a : left * b, left * of_b}
                                  : node.op == Op::divide ? SlopeTerm{a / right, of_a / right}
                                                          : SlopeTerm{a * right, of_a * right};
            if (!own.coefficient.is(0)) term = own;
        }
        found.emplace(id, term);
    }
    return found.at(flux);
}

bool loses_highest_mode(const Grid& grid, const OperatorCode& code) {
    return code.basis() == Basis::odd_odd || (code.basis() == Basis::periodic && grid.points.at(code.axis) % 2 == 0);
}

}  // namespace

NodeId reach_highest_modes(Graph& graph, const Grid& grid, NodeId formula,
                           const std::function<Formula(Formula)>& mean_of, NodeMap& done) {
    const auto is_derivative = [](const Node& node) { return node.op == Op::derivative; };
    const auto replace = [&](NodeId id) {
        const Node outer = graph[id];
        const OperatorCode code = OperatorCode::unpack(outer.index);
        const auto derive = [&](Formula field) {
            return field.is(0) ? field : Formula{&graph, graph.apply(Op::derivative, {field.id}, outer.index)};
        };
        Formula flux{&graph, reach_highest_modes(graph, grid, outer.argument(), mean_of, done)}, sum = zero(graph);
        for (const NodeId slope : graph.walk({flux.id}, is_sum_or_product)) {
            const Node inner = graph[slope];
            if (!is_derivative(inner) || (inner.uses & uses_species) == 0) continue;
            const OperatorCode own = OperatorCode::unpack(inner.index);
            if (own.axis != code.axis || derived(own.basis()) != code.basis()) continue;
            const auto [coefficient, rest] = split_off(graph, flux.id, slope);
            const bool varies = graph[coefficient.id].is_field;
            if (coefficient.is(0) || (varies && !loses_highest_mode(grid, own))) continue;
            const Formula mean = varies ? mean_of(coefficient) : coefficient;
            sum = sum + mean * derive({&graph, slope});
            flux = varies ? (coefficient - mean) * Formula{&graph, slope} + rest : rest;
        }
        return (sum + derive(flux)).id;
    };
    return rewrite(graph, formula, is_derivative, replace, done);
}

}  // namespace dapple
