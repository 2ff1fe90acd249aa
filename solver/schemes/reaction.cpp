#include "solver/schemes/reaction.hpp"

#include <algorithm>
#include "solver/model/equations/gates.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple {

std::vector<NodeId> plan_reaction(Planning& planning, const std::vector<NodeId>& rates) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    Reaction& reaction = planning.plan.reaction;
    reaction.rates = rates;
    reaction.with_noise = problem.formulas(&Species::value);
    const bool has_gates = std::ranges::any_of(problem.species, &Species::is_gate);
    for (std::size_t s = 0; s < rates.size(); ++s) {
        const Species& species = problem.species[s];
        reaction.cut_off.push_back(cut_off(planning.formula(species.value), species).id);
        if (has_gates)
            reaction.gate_slopes.push_back(
                (species.is_gate ? slope_by(graph, rates[s], species.value) : zero(graph)).id);
        if (problem.reaction_method != ReactionMethod::stiff) continue;
        for (const Species& column : problem.species)
            reaction.jacobian.push_back(slope_by(graph, rates[s], column.value).id);
    }
    std::vector<NodeId> roots;
    for (const auto* part : {&reaction.rates, &reaction.jacobian, &reaction.gate_slopes, &reaction.cut_off})
        roots.insert(roots.end(), part->begin(), part->end());
    return roots;
}

}  // namespace dapple
