#pragma once

#include "solver/formula/graph.hpp"
#include "solver/formula/tokens.hpp"

// Vectors exist only while a formula is parsed: they are taken apart into components at once.
// Mistakes are FormulaErrors at the token.
namespace dapple {

inline constexpr std::array<std::string_view, 6> vector_functions{"ddx", "ddy", "ddz", "grad", "div", "dot"};

NodeId call_vector_function(Graph& graph, const Token& name, const std::vector<NodeId>& arguments,
                            std::size_t dimensions, bool is_radial);

/// Graph::apply(), which also adds, scales and chooses between vectors.
NodeId apply_to_vectors(Graph& graph, Op op, const std::vector<NodeId>& operands, const Token& token);

}  // namespace dapple
