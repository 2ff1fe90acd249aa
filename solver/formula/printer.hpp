#pragma once

#include <string>
#include <vector>

#include "solver/formula/graph.hpp"

namespace dapple {

struct FormulaNames {
    std::vector<std::string> parameters, species, inputs, series;  ///< By Node::index.
    std::vector<std::string> regions{};                            ///< The whole domain, and then the compartments.
    std::map<NodeId, std::string> definitions{};
};

/// A formula as a user would type it, for messages. A long one is cut short.
std::string print_formula(const Graph& graph, NodeId root, const FormulaNames& names);

}  // namespace dapple
