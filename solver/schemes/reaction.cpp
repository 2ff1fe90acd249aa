#include "solver/schemes/reaction.hpp"

#include <algorithm>
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/histories.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/stored_coefficients.hpp"
#include "solver/plan/passes/tuning.hpp"
#include "solver/schemes/history_step.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple {
namespace {

/// The same rate with fewer divisions, which take much of a cell model's time. An exponent is multiplied by the
/// reciprocal of a constant, and a gate's rate by that of its time constant, which its slope needs anyway. Other
/// reciprocals could overflow, or spoil an exact quotient.
NodeId spare_divisions(Graph& graph, NodeId rate, const Species& species, NodeMap& done) {
    const auto by_reciprocal = [&](NodeId quotient) {
        const Formula dividend{&graph, graph[quotient].operands[0]}, divisor{&graph, graph[quotient].operands[1]};
        return dividend * (divisor.number(1) / divisor);
    };
    const auto has_constant_divisor = [&](const Node& node) {
        if (node.op != Op::exp || !node.is_field) return false;
        const Node& exponent = graph[node.operands[0]];
        return exponent.op == Op::divide && graph[exponent.operands[1]].is_constant();
    };
    rate = rewrite(
        graph, rate, has_constant_divisor,
        [&](NodeId id) { return by_reciprocal(graph[id].operands[0]).call(Op::exp).id; }, done);
    return species.is_gate && graph[rate].op == Op::divide ? by_reciprocal(rate).id : rate;
}

/// By species. Histories see what the cutoffs leave.
std::vector<NodeId> plan_end_of_step(Planning& planning) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    // An implicit step ends only after its solves.
    if (problem.numerics.is_implicit()) return problem.formulas(&Species::value);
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

std::vector<NodeId> transport_terms(Planning& planning) {
    const bool splits = planning.problem.numerics.splits_reaction;
    std::vector<NodeId> terms;
    for (const Species& own : planning.problem.own_species())
        terms.push_back(splits && !own.is_algebraic ? split_pointwise(planning.plan.graph, own.remainder).spatial.id
                                                    : own.remainder);
    return terms;
}

std::vector<NodeId> plan_reaction(Planning& planning) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    Reaction& reaction = planning.plan.reaction;
    reaction.rates.resize(problem.own_species().size());
    reaction.with_noise = problem.formulas(&Species::value);
    const bool has_gates = std::ranges::any_of(problem.species, &Species::is_gate);
    reaction.cut_off = plan_end_of_step(planning);
    NodeMap done;
    for (std::size_t s = 0; s < reaction.rates.size(); ++s) {
        const Species& species = problem.species[s];
        const Formula pointwise = species.is_algebraic ? zero(graph)
                                  : problem.numerics.scheme == Scheme::strang
                                      ? planning.formula(species.remainder)
                                      : split_pointwise(graph, species.remainder).pointwise;
        reaction.rates[s] = spare_divisions(graph, reaction_in_cell(planning, species, pointwise).id, species, done);
    }
    reaction.rates = with_stored_coefficients(planning, reaction.rates);
    for (std::size_t s = 0; s < reaction.rates.size(); ++s) {
        const Species& species = problem.species[s];
        const NodeId rate = reaction.rates[s];
        if (has_gates)
            reaction.gate_slopes.push_back((species.is_gate ? slope_by(graph, rate, species.value) : zero(graph)).id);
        if (problem.numerics.reaction_method != ReactionMethod::stiff) continue;
        for (const Species& column : problem.own_species())
            reaction.jacobian.push_back(slope_by(graph, rate, column.value).id);
    }
    std::vector<NodeId> roots;
    for (const auto* part : {&reaction.rates, &reaction.jacobian, &reaction.gate_slopes, &reaction.cut_off})
        roots.insert(roots.end(), part->begin(), part->end());
    return roots;
}

PassId plan_reaction_pass(Planning& planning) {
    const std::size_t species = planning.problem.species.size();
    const bool stages = !planning.limits.prefers_serial && species * planning.real_size() > DeviceProfile::sector_bytes;
    return planning.plan.add_pass(
        ReactionPass{stages ? divide_up(species, divide_up(species, DeviceProfile::most_staged_species)) : 0,
                     tune_reaction(planning)});
}

}  // namespace dapple
