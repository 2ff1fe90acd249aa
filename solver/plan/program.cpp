#include "solver/plan/program.hpp"

namespace dapple {

Formulas substitute(const Formulas& formulas, const Formulas& leaves, const Formulas& values) {
    NodeMap replacements, done;
    for (std::size_t i = 0; i < values.size(); ++i) replacements[leaves[i].id] = values[i].id;
    Formulas results;
    for (const Formula formula : formulas) {
        Graph& graph = *formula.graph;
        const auto is_replaced = [&](const Node& node) { return replacements.contains(graph.id_of(node)); };
        results.push_back(
            {&graph, rewrite(
                         graph, formula.id, is_replaced, [&](NodeId id) { return replacements.at(id); }, done)});
    }
    return results;
}

}  // namespace dapple
