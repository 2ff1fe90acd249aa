#include "solver/language/rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "solver/formula/calculus.hpp"

// The order in which a rule makes its nodes reaches the kernels, and so the last bits of a run.
namespace dapple {
namespace {

/// A scalar operand serves every axis. Each axis has its own index, if any are given.
Components on_each_axis(const Application& call, Op op, const std::array<std::uint32_t, 3>& indices = {}) {
    Components results;
    for (std::size_t axis = 0; axis < call.scope.dimensions; ++axis) {
        std::vector<NodeId> scalars(call.operands.size());
        std::ranges::transform(call.operands, scalars.begin(),
                               [&](const Components& operand) { return operand[operand.size() == 1 ? 0 : axis]; });
        results.push_back(call.graph.apply(op, scalars, indices.at(axis)));
    }
    return results;
}

Components sum_of_components(Graph& graph, const Components& terms) {
    NodeId sum = terms[0];
    for (std::size_t i = 1; i < terms.size(); ++i) sum = graph.apply(Op::add, {sum, terms[i]});
    return {sum};
}

Components lower_by_component(const Application& call) { return on_each_axis(call, call.expression.op); }

Components lower_gradient(const Application& call) { return on_each_axis(call, Op::derivative, {0, 1, 2}); }

Components lower_divergence(const Application& call) {
    const std::uint32_t along_x = call.scope.is_radial ? radial_divergence : 0;
    return sum_of_components(call.graph, on_each_axis(call, Op::derivative, {along_x, 1, 2}));
}

Components lower_dot(const Application& call) {
    return sum_of_components(call.graph, on_each_axis(call, Op::multiply));
}

Components lower_along_axis(const Application& call) {
    return {call.graph.apply(Op::derivative, call.operands[0], axis_named(call.expression.token, call.scope))};
}

template <Op distribution>
Components lower_random(const Application& call) {
    return {call.graph.leaf(distribution, call.next_random_stream())};
}

Components lower_diff(const Application& call) {
    Graph& graph = call.graph;
    const NodeId formula = call.operands[0][0], variable = call.operands[1][0];
    const std::size_t offset = call.expression.token.offset;
    if (graph[variable].op != Op::species && graph[variable].op != Op::parameter)
        throw FormulaError(offset, std::string(call.expression.rule->expectation));
    const auto is_known = [&](NodeId id) { return describe(graph[id].op).apply == nullptr; };
    const auto known = [&](NodeId id) {
        if (id != variable && contains(graph, id, variable))
            throw FormulaError(offset, "diff() cannot reach inside a derivative, a non-local term or a reduction");
        return zero(graph).number(id == variable ? 1 : 0);
    };
    return {differentiate(graph, formula, is_known, known).id};
}

Components lower_influx(const Application& call) {
    if (call.graph[call.operands[0][0]].op != Op::species)
        throw FormulaError(call.expression.token.offset, std::string(call.expression.rule->expectation));
    return {call.graph.apply(Op::influx, call.operands[0],
                             static_cast<std::uint32_t>(call.graph[call.operands[1][0]].value))};
}

}  // namespace

std::span<const Rule> language_rules() {
    using enum Type;
    // clang-format off
    static const std::vector<Rule> rules{
        {"rand", {}, scalar, lower_random<Op::rand>, "rand() takes no arguments"},
        {"randn", {}, scalar, lower_random<Op::randn>, "randn() takes no arguments"},
        {"diff", {scalar, scalar}, scalar, lower_diff,
         "diff(f, u) takes a scalar formula, and a species or a parameter; a derivative in space is written ddx(f)"},
        {"influx", {scalar, wall}, scalar, lower_influx, "influx() takes a species and a wall, as in influx(u, x_low)"},
        {"ddx", {scalar}, scalar, lower_along_axis, "ddx() takes one scalar"},
        {"ddy", {scalar}, scalar, lower_along_axis, "ddy() takes one scalar"},
        {"ddz", {scalar}, scalar, lower_along_axis, "ddz() takes one scalar"},
        {"grad", {scalar}, vector, lower_gradient, "grad() takes one scalar"},
        {"div", {vector}, scalar, lower_divergence, "div() takes one vector, such as D*grad(u)"},
        {"dot", {vector, vector}, scalar, lower_dot, "dot() takes two vectors"},
        {"-", {vector}, vector, lower_by_component},
        {"+", {vector, vector}, vector, lower_by_component},
        {"-", {vector, vector}, vector, lower_by_component},
        {"*", {scalar, vector}, vector, lower_by_component},
        {"*", {vector, scalar}, vector, lower_by_component},
        {"/", {vector, scalar}, vector, lower_by_component},
        {"if", {scalar, vector, vector}, vector, lower_by_component},
    };
    // clang-format on
    return rules;
}

const std::vector<std::string>& function_names() {
    static const std::vector<std::string> names = [] {
        std::vector<std::string> found;
        for (const Rule& rule : language_rules()) {
            if (!rule.expectation.empty()) found.emplace_back(rule.name);
        }
        for (const Operation& function : named_functions()) {
            if (std::ranges::count(found, function.name) == 0) found.emplace_back(function.name);
        }
        return found;
    }();
    return names;
}

std::uint32_t wall_named(const Token& name) {
    const auto* const found = std::ranges::find(wall_names, name.text);
    if (found != wall_names.end()) return static_cast<std::uint32_t>(found - wall_names.begin());
    throw FormulaError(name.offset,
                       fmt::format("'{}' is no wall; walls are {}", name.text, fmt::join(wall_names, ", ")));
}

std::uint32_t axis_named(const Token& name, const Scope& scope) {
    const auto axis = static_cast<std::uint32_t>(name.text.back() - 'x');
    if (axis < scope.dimensions) return axis;
    throw FormulaError(name.offset, fmt::format("a {}D domain has no '{}'", scope.dimensions, name.text.back()));
}

}  // namespace dapple
