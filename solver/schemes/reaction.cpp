#include "solver/schemes/reaction.hpp"

#include <algorithm>
#include "solver/model/equations/gates.hpp"
#include "solver/model/histories.hpp"
#include "solver/schemes/history_step.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple {
namespace {

/// By species. Histories see what the cutoffs leave.
std::vector<NodeId> plan_end_of_step(Planning& planning) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    std::vector<NodeId> values;
    values.reserve(problem.species.size());
    for (const Species& species : problem.species)
        values.push_back(cut_off(planning.formula(species.value), species).id);
    if (!reaction_updates_histories(problem)) return values;
    const std::vector<NodeId> cut = values;
    NodeMap done;
    for (const auto& [species, formula] : update_histories(problem, planning.formula(planning.plan.dt))) {
        values[species] = rewrite(
            graph, formula, [](const Node& node) { return node.op == Op::species; },
            [&](NodeId id) { return cut[graph[id].index]; }, done);
    }
    return values;
}

}  // namespace

std::vector<NodeId> plan_reaction(Planning& planning, const std::vector<NodeId>& rates) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    Reaction& reaction = planning.plan.reaction;
    reaction.rates = rates;
    reaction.rates.resize(problem.solved_species().size());
    reaction.with_noise = problem.formulas(&Species::value);
    const bool has_gates = std::ranges::any_of(problem.species, &Species::is_gate);
    reaction.cut_off = plan_end_of_step(planning);
    for (std::size_t s = 0; s < reaction.rates.size(); ++s) {
        const Species& species = problem.species[s];
        if (has_gates)
            reaction.gate_slopes.push_back(
                (species.is_gate ? slope_by(graph, rates[s], species.value) : zero(graph)).id);
        if (problem.reaction_method != ReactionMethod::stiff) continue;
        for (const Species& column : problem.solved_species())
            reaction.jacobian.push_back(slope_by(graph, rates[s], column.value).id);
    }
    std::vector<NodeId> roots;
    for (const auto* part : {&reaction.rates, &reaction.jacobian, &reaction.gate_slopes, &reaction.cut_off})
        roots.insert(roots.end(), part->begin(), part->end());
    return roots;
}

}  // namespace dapple
