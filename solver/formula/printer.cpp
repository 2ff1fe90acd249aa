#include "solver/formula/printer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "solver/formula/infixes.hpp"

namespace dapple {
namespace {

constexpr std::size_t longest_printed = 400;
constexpr int atom_binding = power_binding + 1;

struct Printed {
    std::string text;
    int binding = atom_binding;

    [[nodiscard]] std::string within(int weakest) const { return binding < weakest ? "(" + text + ")" : text; }
};

Printed print_operation(Op op, const std::vector<Printed>& operands) {
    if (const auto* infix = std::ranges::find(infixes, op, &Infix::op); infix != infixes.end()) {
        const int binding = infix->binding;
        const bool chains_left = op != Op::pow && binding != comparison_binding;
        return {fmt::format("{0}{1}{2}{1}{3}", operands[0].within(chains_left ? binding : binding + 1),
                            binding < product_binding ? " " : "", infix->symbol, operands[1].within(binding + 1)),
                binding};
    }
    // -(a*b) has the value of (-a)*b, so it needs no brackets.
    if (op == Op::negate) return {"-" + operands[0].within(product_binding), product_binding};
    if (op == Op::logical_not) return {"not " + operands[0].within(not_binding), not_binding};
    std::vector<std::string> arguments;
    arguments.reserve(operands.size());
    for (const Printed& operand : operands) arguments.push_back(operand.text);
    return {fmt::format("{}({})", describe(op).name, fmt::join(arguments, ", "))};
}

}  // namespace

std::string print_formula(const Graph& graph, NodeId root, const FormulaNames& names) {
    std::unordered_map<NodeId, Printed> printed;
    const auto is_unnamed = [&](const Node& node) { return !names.definitions.contains(graph.id_of(node)); };
    for (const NodeId id : graph.walk({root}, is_unnamed)) {
        const Node& node = graph[id];
        if (!is_unnamed(node)) {
            printed[id] = {names.definitions.at(id)};
            continue;
        }
        std::vector<Printed> operands;
        for (const NodeId operand : node.operands) operands.push_back(printed.at(operand));
        Printed& result = printed[id];
        switch (node.op) {
            case Op::number:
                result = {fmt::format("{}", node.value), std::signbit(node.value) ? sign_binding : atom_binding};
                break;
            case Op::average:
                result = {
                    fmt::format("{}({})", node.index == average_as_integral ? "integral" : "mean", operands[0].text)};
                break;
            case Op::parameter: result = {names.parameters.at(node.index)}; break;
            case Op::species: result = {names.species.at(node.index)}; break;
            case Op::coordinate: result = {std::string(1, "xyz"[node.index])}; break;
            case Op::input: result = {names.inputs.at(node.index)}; break;
            case Op::derivative:
                result = {fmt::format("{}{}({})", node.index == radial_divergence ? "div_" : "dd",
                                      "xyz"[node.index % 4], operands[0].text)};
                break;
            case Op::influx:
                result = {fmt::format("influx({}, {})", operands[0].text,
                                      node.index > edge_of_shape ? names.regions.at(node.index - edge_of_shape)
                                                                 : wall_names.at(node.index))};
                break;
            case Op::series: result = {names.series.at(node.index / 2)}; break;
            case Op::time: result = {"t"}; break;
            case Op::ratio: result = print_operation(Op::divide, operands); break;
            default: result = print_operation(node.op, operands);
        }
        if (result.text.size() > longest_printed) {
            result.text.resize(std::min(result.text.find_last_of(" *(+-/", longest_printed - 4), longest_printed));
            result.text += " ...";
        }
    }
    return printed.at(root).text;
}

}  // namespace dapple
