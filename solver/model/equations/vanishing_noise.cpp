#include "solver/model/equations/vanishing_noise.hpp"

#include <algorithm>

#include "solver/formula/calculus.hpp"
#include "solver/formula/substitution.hpp"

namespace dapple {
namespace {

/// What stands under each root or power below 1.
std::vector<NodeId> radicands_in(const Graph& graph, NodeId formula) {
    std::vector<NodeId> radicands;
    for (const NodeId id : graph.walk({formula})) {
        const Node& node = graph[id];
        const Node* exponent = node.op == Op::pow ? &graph[node.operands[1]] : nullptr;
        if (node.op == Op::sqrt ||
            (exponent != nullptr && exponent->is_constant() && exponent->value > 0 && exponent->value < 1))
            radicands.push_back(node.operands[0]);
    }
    return radicands;
}

/// Where the amplitude may vanish again: at the zero of a falling part such as N - u, or at 1, as u - u^2 does.
std::vector<NodeId> likely_ceilings(Graph& graph, NodeId amplitude, NodeId species) {
    std::vector<NodeId> ceilings;
    const auto is_known = [&](NodeId id) { return describe(graph[id].op).apply == nullptr; };
    for (const NodeId id : graph.walk({amplitude})) {
        if (graph[id].op != Op::subtract) continue;
        const Formula slope = differentiate(graph, id, is_known,
                                            [&](NodeId leaf) { return zero(graph).number(leaf == species ? 1 : 0); });
        if (!graph[slope.id].is_constant() || slope.is(0)) continue;
        const NodeId root = (Formula{&graph, substituted(graph, id, {{species, graph.number(0)}})} / -slope).id;
        if (graph[root].is_constant() && graph[root].value > 0) ceilings.push_back(root);
    }
    ceilings.push_back(graph.number(1));
    return ceilings;
}

}  // namespace

std::optional<Fluctuation> as_fluctuation(Problem& problem, std::size_t species) {
    Graph& graph = problem.graph;
    const Species& own = problem.species[species];
    if ((graph[own.noise].uses & (uses_derivative | uses_reduction)) != 0 || !contains(graph, own.noise, own.value))
        return {};
    const auto vanishes_at = [&](NodeId formula, NodeId value) {
        return vanishes_with(graph, formula, {{own.value, value}});
    };
    const auto is_own_root = [&](NodeId radicand) {
        return contains(graph, radicand, own.value) && vanishes_at(radicand, graph.number(0));
    };
    if (std::ranges::none_of(radicands_in(graph, own.noise), is_own_root) || !vanishes_at(own.noise, graph.number(0)))
        return {};
    const Formula amplitude{&graph, own.noise};
    Fluctuation fluctuation{"species." + own.name + ".noise", (amplitude * amplitude).id, {{species, graph.number(1)}}};
    const std::vector<NodeId> ceilings = likely_ceilings(graph, own.noise, own.value);
    const auto ceiling = std::ranges::find_if(ceilings, [&](NodeId value) { return vanishes_at(own.noise, value); });
    if (ceiling != ceilings.end()) fluctuation.ceiling = *ceiling;
    return fluctuation;
}

const Species* find_moving_counts(const Problem& problem, const std::vector<NodeId>& rates) {
    const auto is_local = [&](NodeId id) {
        return problem.graph[id].op == Op::lap || problem.graph[id].op == Op::derivative;
    };
    for (std::size_t s = 0; s < rates.size(); ++s) {
        if (problem.species[s].fluctuates && std::ranges::any_of(problem.graph.walk({rates[s]}), is_local))
            return &problem.species[s];
    }
    return nullptr;
}

}  // namespace dapple
