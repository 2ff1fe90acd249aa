#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "solver/formula/graph.hpp"
#include "solver/language/tokens.hpp"
#include "solver/language/types.hpp"
#include "solver/support/source_text.hpp"

// From text to a syntax tree, through a check of its types, to real scalars in the graph.
namespace dapple {

/// A name that takes subscripts.
struct Family {
    std::vector<std::size_t> extents{};
    std::vector<std::string> indices{};  ///< As it was declared. A list has empty ones.
    std::vector<Quantity> members{};     ///< All of one type, with the last subscript fastest.
};

/// The names that a formula may use, besides x, y, z, t and pi.
struct Scope {
    std::map<std::string, Quantity> names;
    bool is_radial = false;  ///< Whether x is a radius.
    std::size_t dimensions = 3;
    std::map<std::string, std::size_t> indices{};  ///< With their counts.
    std::map<std::string, Family> families{};
    std::vector<std::string> compartments{};  ///< Each also names a wall.
    mutable std::size_t expanded_terms = 0;   ///< Of all formulas so far, written out over their indices.

    /// Throws FormulaError once those, or the graph, are over their limits.
    void count_expansion(std::size_t terms, const Graph& graph, const Token& where) const;
    /// Of all three sorts, for suggestions.
    [[nodiscard]] std::vector<std::string> known_names() const;
};

/// ddt() of a species is parsed as the species with this bit in its index. The caller puts the rate in its place.
inline constexpr std::uint32_t rate_of_species = 1U << 30U;

inline bool stands_for_rate(const Node& node) { return node.op == Op::species && (node.index & rate_of_species) != 0; }

struct ParsedFormula {
    /// Where in the text a scalar was written. Inner nodes come before the nodes that use them.
    struct Mark {
        NodeId node;
        std::size_t offset;
    };
    NodeId root = 0;
    std::vector<Mark> marks;
};

/// Whether the language itself gives this name a value.
bool is_reserved_name(std::string_view name);

/// Adds a formula to the graph, and returns the selected component. `owner` names the formula; with the values of its
/// indices, and the position of each rand() or randn() among those in the text, it picks their random streams.
/// Throws FormulaError.
ParsedFormula parse_formula(std::string_view text, const Scope& scope, std::string_view owner, Graph& graph,
                            const Selection& selection = {});

/// The same for all of a formula of any type.
Quantity parse_definition(std::string_view text, const Scope& scope, std::string_view owner, Graph& graph,
                          const Selection& selection = {});

}  // namespace dapple
