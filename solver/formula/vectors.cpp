#include "solver/formula/vectors.hpp"

#include <fmt/format.h>

namespace dapple {
namespace {

/// One letter per value: v for a vector, s for a scalar.
std::string kinds_of(const Graph& graph, const std::vector<NodeId>& values) {
    std::string kinds;
    for (const NodeId value : values) kinds += graph[value].op == Op::vector ? 'v' : 's';
    return kinds;
}

}  // namespace

NodeId call_vector_function(Graph& graph, const Token& name, const std::vector<NodeId>& arguments,
                            std::size_t dimensions, bool is_radial) {
    const std::string wanted = name.text == "dot" ? "vv" : name.text == "div" ? "v" : "s";
    if (kinds_of(graph, arguments) != wanted) {
        const char* what = wanted == "vv"  ? "two vectors"
                           : wanted == "v" ? "one vector, such as D*grad(u)"
                                           : "one scalar";
        throw FormulaError(name.offset, fmt::format("{}() takes {}", name.text, what));
    }
    if (name.text.starts_with("dd")) {
        const auto axis = static_cast<std::uint32_t>(name.text[2] - 'x');
        if (axis < dimensions) return graph.apply(Op::derivative, arguments, axis);
        throw FormulaError(name.offset, fmt::format("a {}D domain has no '{}'", dimensions, name.text[2]));
    }
    std::vector<NodeId> parts;
    for (std::uint32_t axis = 0; axis < dimensions; ++axis) {
        const auto component = [&](std::size_t i) {
            return wanted == "s" ? arguments[i] : graph[arguments[i]].operands[axis];
        };
        parts.push_back(wanted == "vv"
                            ? graph.apply(Op::multiply, {component(0), component(1)})
                            : graph.apply(Op::derivative, {component(0)},
                                          is_radial && axis == 0 && wanted == "v" ? radial_divergence : axis));
    }
    if (name.text == "grad") return graph.apply(Op::vector, parts);
    NodeId sum = parts[0];
    for (std::size_t axis = 1; axis < dimensions; ++axis) sum = graph.apply(Op::add, {sum, parts[axis]});
    return sum;
}

NodeId apply_to_vectors(Graph& graph, Op op, const std::vector<NodeId>& operands, const Token& token) {
    const std::string kinds = kinds_of(graph, operands);
    if (kinds.find('v') == std::string::npos) return graph.apply(op, operands);
    const bool is_defined = op == Op::negate || ((op == Op::add || op == Op::subtract) && kinds == "vv") ||
                            (op == Op::multiply && kinds != "vv") || (op == Op::divide && kinds == "vs") ||
                            (op == Op::choose && kinds == "svv");
    if (!is_defined) {
        throw FormulaError(token.offset,
                           fmt::format("'{}' cannot take a vector here; a vector can be scaled, added to a "
                                       "vector, or passed to div() and dot()",
                                       token.text));
    }
    std::vector<NodeId> components(graph[operands[kinds.find('v')]].operands.size());
    for (std::size_t axis = 0; axis < components.size(); ++axis) {
        std::vector<NodeId> scalars = operands;
        for (NodeId& value : scalars) value = graph[value].op == Op::vector ? graph[value].operands[axis] : value;
        components[axis] = graph.apply(op, scalars);
    }
    return graph.apply(Op::vector, components);
}

}  // namespace dapple
