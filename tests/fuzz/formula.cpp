// Any bytes are refused at a place in the text, or give real scalars that print as a formula for the same node.
#include <algorithm>
#include <cmath>

#include "solver/formula/printer.hpp"
#include "solver/formula/singularities.hpp"
#include "solver/language/language.hpp"
#include "tests/fuzz/target.hpp"

namespace dapple::test {
namespace {

Scope scope_of_model(Graph& graph, std::size_t dimensions) {
    Scope scope{{{"u", Quantity::scalar(graph.leaf(Op::species, 0))},
                 {"v", Quantity::scalar(graph.leaf(Op::species, 1))},
                 {"k", Quantity::scalar(graph.parameter(0, 0.5))}},
                false,
                dimensions};
    const auto value_of = [&](std::string_view text) { return parse_definition(text, scope, "", graph); };
    scope.names["w"] = value_of("k*grad(u)");
    scope.names["a"] = value_of("u + 1i*v");
    scope.indices = {{"i", 3}, {"j", 2}};
    scope.families["c"] = {{3}, {"i"}, {value_of("u"), value_of("v"), value_of("u*v")}};
    scope.families["m"] = {{2, 2}, {"", ""}, {value_of("1"), value_of("k"), value_of("0"), value_of("-2")}};
    return scope;
}

/// The printer keeps the value of these, or their distribution, and not their form.
bool prints_otherwise(Graph& graph, NodeId id) {
    const auto is_product = [&](NodeId node) { return graph[node].op == Op::multiply || graph[node].op == Op::divide; };
    const Op op = graph[id].op;
    return op == Op::rand || op == Op::randn || op == Op::ratio ||
           (op == Op::negate && is_product(graph[id].operands[0])) ||
           (is_product(id) && remove_singularity(graph, id) != id);
}

void check_printing(Graph& graph, NodeId root, const Scope& scope) {
    const std::vector<NodeId> nodes = graph.walk({root});
    // Only a model can put the rate in the place of ddt().
    if (std::ranges::any_of(nodes, [&](NodeId id) { return stands_for_rate(graph[id]); })) return;
    const std::string printed = print_formula(graph, root, {{"k"}, {"u", "v"}, {}, {}, {}});
    const auto has_no_spelling = [&](NodeId id) {
        return graph[id].op == Op::number && !std::isfinite(graph[id].value);
    };
    // A longer text may be cut short, or nest too deeply.
    if (printed.size() >= 200 || printed.find("...") != std::string::npos) return;
    if (std::ranges::any_of(nodes, has_no_spelling)) return;
    const NodeId again = parse_formula(printed, scope, "", graph).root;
    require(again == root || std::ranges::any_of(nodes, [&](NodeId id) { return prints_otherwise(graph, id); }),
            printed + " is the formula that was printed");
}

void try_formula(std::string_view text, std::size_t dimensions) {
    Graph graph;
    Scope scope = scope_of_model(graph, dimensions);
    const auto starts_character = [&](std::size_t offset) {
        return offset < text.size() && (static_cast<unsigned char>(text[offset]) & 0xC0U) != 0x80U;
    };
    ParsedFormula formula;
    try {
        formula = parse_formula(text, scope, "", graph);
    } catch (const FormulaError& error) {
        const bool is_garbled = std::string_view(error.what()).starts_with("this is not UTF-8");
        require(error.offset <= text.size(), "the mistake lies in the text, or at its end");
        require(error.offset == text.size() || starts_character(error.offset) || is_garbled, "it lies at a character");
        return;
    }
    for (const auto& [node, offset] : formula.marks)
        require(node < graph.size() && starts_character(offset), "each mark joins a node and a character");
    require(formula.marks.back().node == formula.root, "the root is marked last");
    const std::size_t size = graph.size();
    scope.expanded_terms = 0;
    require(parse_formula(text, scope, "", graph).root == formula.root && graph.size() == size,
            "the same text gives the same nodes");
    check_printing(graph, formula.root, scope);
}

}  // namespace
}  // namespace dapple::test

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    // Spaces mean nothing, so each text can meet each number of dimensions.
    dapple::test::try_formula(dapple::test::as_text(data, size), 3 - size % 3);
    return 0;
}
