#include <algorithm>
#include <utility>
#include "solver/plan/passes/program_builder.hpp"

#include "solver/plan/passes/scalars.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/stored_coefficients.hpp"
#include "solver/schemes/noise.hpp"
#include "solver/schemes/reaction.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {
namespace {

/// Those of an RklStage, with `rate` as a share of dt.
struct StageWeights {
    Formula previous, older, first, rate, fraction;
};

/// The species that the stages move, and their rates. The reaction is a part of every stage, so that steady states and
/// walls are exact. Only that of a cell model, or one whose method is asked for, takes half steps of its own.
class LegendreStages {
public:
    LegendreStages(Planning& planning, const Formulas& state) : planning_(planning), all_(state) {
        const Problem& problem = planning.problem;
        const std::vector<NodeId> terms = transport_terms(planning);
        const Formulas rates = discretisation_of(problem).discretise_rates(planning, terms);
        for (std::size_t s = 0; s < terms.size(); ++s) {
            const Species& species = problem.species[s];
            if (problem.numerics.splits_reaction && planning.formula(terms[s]).is(0) && !problem.has_amplitude(species))
                continue;
            moved.push_back(s);
            start.push_back(state[s]);
            rates_.push_back(rates[s]);
            noise_.push_back(noise_in_cells(planning, species, planning.plan.stage_step));
        }
        noise_ = substitute(noise_, planning.species(), state);
    }

    Formulas rates_at(const Formulas& values, Formula fraction) {
        Formulas all = all_;
        for (std::size_t i = 0; i < moved.size(); ++i) all[moved[i]] = values[i];
        return substitute(at_fraction(rates_, fraction), planning_.species(), all) + at_fraction(noise_, fraction);
    }

    /// The change since the start, from the values of the stage before and the changes so far.
    Formulas change(const StageWeights& weights, const Formulas& values, const Formulas& previous,
                    const Formulas& older, const Formulas& first) {
        Formulas changes;
        const Formulas rates = rates_at(values, weights.fraction);
        for (std::size_t i = 0; i < moved.size(); ++i) {
            Formula sum =
                weights.rate * planning_.formula(planning_.plan.dt) * rates[i] + weights.previous * previous[i];
            // Until a stage has written it, that field may hold anything.
            sum = sum + weights.first * first[i] + weights.older * choose(weights.older, older[i], sum.number(0));
            changes.push_back(sum);
        }
        return changes;
    }

    /// For steps that are only taken, and not differentiated.
    void store_coefficients() { rates_ = with_stored_coefficients(planning_, rates_); }

    std::vector<std::size_t> moved;
    Formulas start;

private:
    /// A formula of time is the parabola through its values at the start, the middle and the end of the step.
    Formulas at_fraction(Formulas formulas, Formula fraction) {
        Graph& graph = planning_.plan.graph;
        const auto rows_per_half = static_cast<std::uint32_t>(2 * planning_.problem.numerics.substeps);
        const auto is_timed = [](const Node& node) {
            return node.op == Op::staged || (!node.is_field && !node.is_constant());
        };
        const auto parabola = [&](NodeId id) {
            if (graph[id].op == Op::staged) return id;
            const auto at = [&](std::uint32_t half) {
                return planning_.formula(graph.apply(Op::staged, {id}, half * rows_per_half));
            };
            const Formula two = fraction.number(2), rise = at(1) - at(0), bend = at(2) - at(0) - two * rise;
            return (at(0) + fraction * (two * rise + (two * fraction - fraction.number(1)) * bend)).id;
        };
        NodeMap done;
        for (Formula& formula : formulas) formula.id = rewrite(graph, formula.id, is_timed, parabola, done);
        return formulas;
    }

    Planning& planning_;
    Formulas all_, rates_, noise_;
};

}  // namespace

Formulas stage_rates(Planning& planning, const Formulas& start, const Formulas& values, Formula fraction) {
    LegendreStages stages(planning, start);
    Formulas moving, all(start.size(), fraction.number(0));
    for (const std::size_t s : stages.moved) moving.push_back(values[s]);
    const Formulas rates = stages.rates_at(moving, fraction);
    for (std::size_t i = 0; i < rates.size(); ++i) all[stages.moved[i]] = rates[i];
    return all;
}

Formulas rkl2_transport(Planning& planning, Formulas state, const StagePlan& plan) {
    const Formula none = zero(planning.plan.graph);
    for (std::size_t substep = 0; substep < plan.substeps; ++substep) {
        LegendreStages stages(planning, state);
        Formulas values = stages.start, previous(values.size(), none), older = previous, first = previous;
        for (std::size_t number = 1; number <= plan.stages; ++number) {
            const RklStage own = plan.stage(substep, number, 1);
            const StageWeights weights{none.number(own.previous), none.number(own.older), none.number(own.first),
                                       none.number(own.rate), none.number(own.fraction)};
            values = stages.start + stages.change(weights, values, previous, older, first);
            older = std::exchange(previous, values - stages.start);
            if (number == 1) first = previous;
        }
        for (std::size_t i = 0; i < values.size(); ++i)
            state[stages.moved[i]] = cut_off(values[i], planning.problem.species[stages.moved[i]]);
    }
    return state;
}

// Three programs take any count of stages. They keep the change since the start, so that rounding scales with the
// change. The stage before the last keeps its values instead: the last one then reads no neighbour from the state, and
// can write over it.
void plan_rkl2(Planning& planning) {
    const Problem& problem = planning.problem;
    Plan& plan = planning.plan;
    plan.stage_step = plan.graph.variable(problem.clock.dt);
    LegendreStages stages(planning, planning.species());
    std::vector<NodeId> roots = problem.numerics.splits_reaction ? plan_reaction(planning) : std::vector<NodeId>{};
    plan.cycle.emplace_back();
    if (stages.moved.empty()) {
        plan_stepping_scalars(planning, roots);
        return plan.cycle[0].push_back({plan_reaction_pass(planning), Role::repeats});
    }

    stages.store_coefficients();
    Stages planned;
    for (Field& field : planned.changes) field = planning.declare_field(stages.moved.size());
    const auto& [first_field, source_field, target_field] = planned.changes;
    const Formulas &start = stages.start, none(start.size(), zero(plan.graph));
    const Formulas first = planning.values(first_field), source = planning.values(source_field),
                   target = planning.values(target_field);
    const StageWeights weights{planning.argument(0), planning.argument(1), planning.argument(2), planning.argument(3),
                               planning.argument(5)};
    const Formulas kept = planning.argument(4) * start;
    Formulas result = start + stages.change(weights, source, source - start, target, first);
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = cut_off(result[i], problem.species[stages.moved[i]]);

    std::vector<ProgramBuilder> programs(3, ProgramBuilder(planning, {source_field, target_field}));
    // A regular cell holds no vertex, so it need not write the 0 of a surface species again.
    const auto set = [&](ProgramBuilder& program, const Formulas& leaves, const Formulas& values) {
        for (std::size_t i = 0; i < leaves.size(); ++i) {
            const bool is_sparse = problem.species[stages.moved[i]].location.is_surface && !problem.locations.box;
            program.set(leaves[i], is_sparse ? regular_or(leaves[i], values[i]) : values[i]);
        }
    };
    set(programs[0], target, kept + stages.change(weights, start, none, none, none));
    set(programs[1], target, kept + stages.change(weights, start + source, source, target, first));
    set(programs[2], start, result);
    for (ProgramBuilder& program : programs) std::ranges::copy(program.formulas(), std::back_inserter(roots));
    plan_stepping_scalars(planning, roots);
    if (problem.numerics.splits_reaction) plan.cycle[0].push_back({plan_reaction_pass(planning), Role::joins});
    plan.stages = {programs[0].plan_in_step(), programs[1].plan_in_step(), programs[2].plan_in_step(), planned.changes};
    plan.cycle[0].push_back({.pass = plan.programs[plan.stages->first].passes.back(), .is_staged = true});
}

}  // namespace dapple
