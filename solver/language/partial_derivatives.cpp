#include "solver/language/partial_derivatives.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "solver/formula/calculus.hpp"
#include "solver/formula/variation.hpp"

namespace dapple {
namespace {

bool is_plain_species(const Node& node) { return node.op == Op::species && !stands_for_rate(node); }

/// The first operand by the second, from the derivative of one real scalar by another.
Components by_each_component(const Application& call, const std::function<Formula(NodeId, NodeId)>& derivative) {
    Graph& graph = call.graph;
    const Quantity &formula = call.operands[0], &variable = call.operands[1];
    const std::size_t size = variable.type.size(call.scope.dimensions);
    Components results(call.expression.type.is_complex ? 2 * size : size);
    for (std::size_t i = 0; i < size; ++i) {
        const auto of_part = [&](std::size_t part, NodeId by) {
            return part < formula.components.size() ? derivative(formula.components[part], by) : zero(graph);
        };
        Formula real = of_part(0, variable.components[i]), imaginary = of_part(1, variable.components[i]);
        if (variable.type.is_complex) {
            // That of conj(z) is the negative of a species.
            const Node by = graph[variable.components[size + i]];
            const bool is_conjugate = by.op == Op::negate;
            const NodeId other = is_conjugate ? by.operands[0] : variable.components[size + i];
            const Formula half = real.number(0.5), sign = real.number(is_conjugate ? -1 : 1);
            real = half * (real + sign * of_part(1, other));
            imaginary = half * (imaginary - sign * of_part(0, other));
        }
        results[i] = real.id;
        if (call.expression.type.is_complex) results[size + i] = imaginary.id;
    }
    return results;
}

void check_formula(const Application& call) {
    const Graph& graph = call.graph;
    const std::vector<NodeId> nodes = graph.walk(call.operands[0].components);
    if (!call.scope.indices.empty()) call.scope.count_expansion(nodes.size(), graph, call.expression.token);
    if (std::ranges::any_of(nodes, [&](NodeId id) { return stands_for_rate(graph[id]); }))
        call.refuse(fmt::format("{}() cannot reach inside ddt()", call.expression.token.text));
}

/// Whether a scope knows the node by a name. Any species or parameter does.
bool is_named(NodeId node, const Scope& scope) {
    const auto holds = [&](const Quantity& value) { return std::ranges::count(value.components, node) > 0; };
    return std::ranges::any_of(scope.names, [&](const auto& entry) { return holds(entry.second); }) ||
           std::ranges::any_of(scope.families,
                               [&](const auto& entry) { return std::ranges::any_of(entry.second.members, holds); });
}

}  // namespace

Components lower_diff(const Application& call) {
    Graph& graph = call.graph;
    check_formula(call);
    const std::optional<NodeId> square = call.operands[1].square;
    return by_each_component(call, [&](NodeId formula, NodeId variable) {
        if (graph[variable].op == Op::number || !is_named(variable, call.scope))
            call.refuse(std::string(call.expression.rule->expectation));
        const auto is_known = [&](NodeId id) {
            return id == variable || id == square || describe(graph[id].op).apply == nullptr;
        };
        const auto known = [&](NodeId id) {
            if (id == square) return zero(graph).number(2) * Formula{&graph, variable};
            if (id != variable && contains(graph, id, variable))
                call.refuse("diff() cannot reach inside a derivative, a non-local term or a reduction; see vardiff()");
            return zero(graph).number(id == variable ? 1 : 0);
        };
        return differentiate(graph, formula, is_known, known);
    });
}

Components lower_vardiff(const Application& call) {
    Graph& graph = call.graph;
    check_formula(call);
    if (const Node& energy = graph[call.operands[0].components[0]];
        !energy.is_field && (energy.uses & uses_species) != 0)
        call.refuse("vardiff() takes the density of an energy; leave out the integral()");
    return by_each_component(call, [&](NodeId density, NodeId species) {
        if (!is_plain_species(graph[species])) call.refuse(std::string(call.expression.rule->expectation));
        try {
            return variational_derivative(graph, density, species, call.scope.dimensions, call.scope.is_radial);
        } catch (const TermError& error) {
            call.refuse(error.what());
        }
    });
}

Components lower_ddt(const Application& call) {
    Graph& graph = call.graph;
    check_formula(call);
    const auto is_known = [&](NodeId id) { return describe(graph[id].op).apply == nullptr; };
    const auto known = [&](NodeId id) {
        const Node node = graph[id];
        if (node.op == Op::species) return Formula{&graph, graph.leaf(Op::species, node.index | rate_of_species)};
        if (node.op != Op::time && (node.uses & (uses_species | uses_time)) != 0)
            call.refuse("ddt() cannot reach inside a derivative, a non-local term or a reduction; put it inside them");
        return zero(graph).number(node.op == Op::time ? 1 : 0);
    };
    Components results;
    for (const NodeId component : call.operands[0].components)
        results.push_back(differentiate(graph, component, is_known, known).id);
    return results;
}

}  // namespace dapple
