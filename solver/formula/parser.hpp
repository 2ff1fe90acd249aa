#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "solver/formula/graph.hpp"
#include "solver/formula/tokens.hpp"

namespace dapple {

inline constexpr std::size_t max_formula_nesting = 200;

/// The names that a formula may use, besides x, y, z, t and pi.
struct Scope {
    std::map<std::string, NodeId> names;
    bool is_radial = false;  ///< Whether x is a radius.
    std::size_t dimensions = 3;
};

struct ParsedFormula {
    /// Where in the text a node was written. Inner nodes come before the nodes that use them.
    struct Mark {
        NodeId node;
        std::size_t offset;
    };
    NodeId root = 0;
    std::vector<Mark> marks;
};

/// Whether the language itself gives this name a value.
bool is_reserved_name(std::string_view name);

/// Adds a formula to the graph. `owner` names the formula; with the position of each rand() or randn() among those
/// in the text, it picks their random streams. Throws FormulaError.
ParsedFormula parse_formula(std::string_view text, const Scope& scope, std::string_view owner, Graph& graph);

}  // namespace dapple
