// The programs of an implicit step; solver/solving/implicit_steps.cpp has the method.
#include <algorithm>
#include "solver/formula/elimination.hpp"
#include "solver/linear/linear_system.hpp"
#include "solver/model/accuracy.hpp"
#include "solver/model/equations/solved_species.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/transposition.hpp"
#include "solver/schemes/graph_step.hpp"
#include "solver/schemes/noise.hpp"
#include "solver/schemes/reaction.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {
namespace {

/// Until a solve has written it, a stage may hold anything.
Formulas weighted_stage(Planning& planning, std::uint32_t argument, Field stage) {
    const Formula weight = planning.argument(argument);
    Formulas values = planning.values(stage);
    for (Formula& value : values) value = weight * choose(weight, value, weight.number(0));
    return values;
}

// The numbers are those of a RosenbrockStage, and last 1 if the step has its noise.
Formulas right_side_of(Planning& planning, const LinearSystem& system, const ImplicitPlan& plan) {
    const Formula time = planning.formula(planning.plan.graph.leaf(Op::time)), none = time.number(0);
    const auto& [first, second, third, fourth] = plan.stages;
    const Formulas values = system.unknowns + weighted_stage(planning, 2, first) + weighted_stage(planning, 3, third);
    const Formulas earlier =
        weighted_stage(planning, 4, first) + weighted_stage(planning, 5, second) + weighted_stage(planning, 6, third);
    const Formulas trends = tangent(system.functions, {time}, {time.number(1)});
    Formulas sums = substitute(system.functions, system.unknowns, values);
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const Formula trend = choose(trends[i].call(Op::abs).call(Op::less, none.number(INFINITY)), trends[i], none);
        sums[i] = system.factors[i] *
                      (sums[i] + planning.argument(1) * trend +
                       planning.argument(7) * discrete_noise(planning, planning.problem.species[system.species[i]])) +
                  system.masses[i] * earlier[i];
    }
    return sums;
}

Formulas with_first_stage(Planning& planning, const LinearSystem& system, const ImplicitPlan& plan) {
    const Formulas stage = planning.values(plan.stages[0]);
    const Formula none = zero(planning.plan.graph);
    Formulas sums;
    for (std::size_t i = 0; i < stage.size(); ++i) {
        const Formula weight = planning.argument(system.masses[i].is(0) ? 1 : 0), own = system.unknowns[i];
        sums.push_back(where_it_lives(planning, planning.problem.species[system.species[i]],
                                      choose(weight, own + weight * stage[i], own), none));
    }
    return sums;
}

// Beyond a pole, as of c/(K + c), an equation may have a root that no start near the solution leads to.
void plan_approach(Planning& planning, const LinearSystem& system, const Formulas& next, ImplicitPlan& plan) {
    const Graph& graph = planning.plan.graph;
    Formula approach = zero(planning.plan.graph);
    for (const NodeId id : graph.walk(solved_formulas(planning.problem))) {
        const Node node = graph[id];
        const bool is_inverse =
            node.op == Op::pow && graph[node.operands[1]].is_constant() && graph[node.operands[1]].value < 0;
        if (node.op != Op::divide && !is_inverse) continue;
        const Formula below = planning.formula(node.operands[is_inverse ? 0 : 1]);
        const auto is_solved_in = [&](std::size_t s) {
            const Species& own = planning.problem.species[s];
            return own.is_algebraic && contains(graph, below.id, own.value);
        };
        const auto is_pointwise = [&](NodeId part) {
            return graph[part].op <= Op::input || describe(graph[part].op).apply != nullptr;
        };
        if (std::ranges::none_of(system.species, is_solved_in) ||
            !std::ranges::all_of(graph.walk({below.id}), is_pointwise))
            continue;
        const Formula ratio = substitute({below}, system.unknowns, next)[0] / below;
        approach = approach.call(
            Op::max, choose(ratio.call(Op::less, ratio.number(1)), ratio.number(1) - ratio, ratio.number(0)));
    }
    if (approach.is(0)) return;
    ProgramBuilder program(planning);
    plan.approach = keep_scalar(planning, program, approach.call(Op::greatest));
    plan.find_approach = program.plan();
}

void plan_finish(Planning& planning, const LinearSystem& system, ImplicitPlan& plan) {
    const Problem& problem = planning.problem;
    const Formula none = zero(planning.plan.graph);
    const Formulas error = planning.values(plan.stages[3]), stage = planning.values(plan.stages[0]);
    const Formulas change = none.number(2) * stage + planning.values(plan.stages[2]) + error;
    ProgramBuilder finish(planning);
    finish.set(system.unknowns, system.unknowns + change);
    for (const Formula own : change) plan.changes.push_back(keep_scalar(planning, finish, greatest_magnitude(own)));
    if (accuracy_of(problem).is_embedded()) keep_greatest_errors(planning, finish, error);
    plan.finish = finish.plan();
    const Formulas next = with_first_stage(planning, system, plan);
    plan.add = ProgramBuilder(planning, {plan.stages[0]}).set(system.unknowns, next).plan();
    plan_approach(planning, system, next, plan);
}

/// Takes from a displacement the rigid turns that its equations leave open, as a fit by least squares.
void remove_turns(Planning& planning, ProgramBuilder& centre) {
    const std::vector<RigidTurn> turns = open_turns(planning.problem, planning.plan.graph);
    if (turns.empty()) return;
    const Species& moved = planning.problem.species[turns[0].species[0]];
    const Formula weight = weight_in(planning, moved.location), none = weight.number(0);
    const Formulas species = planning.species();
    const auto arm = [&](std::size_t axis) {
        const Formula position =
            planning.formula(planning.plan.graph.leaf(Op::coordinate, static_cast<std::uint32_t>(axis)));
        return position - weighted_mean(position, weight);
    };
    std::vector<Formulas> modes;
    for (const RigidTurn& turn : turns) {
        Formulas& mode = modes.emplace_back(species.size(), none);
        mode[turn.species[0]] = -arm(turn.axes[1]), mode[turn.species[1]] = arm(turn.axes[0]);
    }
    std::vector<std::vector<Formula>> rows;
    for (const Formulas& mode : modes) {
        std::vector<Formula>& row = rows.emplace_back();
        for (const Formulas& other : modes) row.push_back(dot(weight * mode, other));
        row.push_back(dot(weight * mode, species));
    }
    Formulas rest = species;
    auto mode = modes.begin();
    for (const Formula angle : solve_by_elimination(rows)) rest = rest - angle * *mode++;
    for (std::size_t s = 0; s < rest.size(); ++s) {
        if (rest[s].id != species[s].id) centre.set(species[s], where_it_lives(planning, moved, rest[s], none));
    }
}

/// The sources are what is left of an equation without the species that float. The terms of other species count a
/// little too, or the rounding of their difference would seem to be a source.
void plan_balances(Planning& planning, const LinearSystem& system, const Formulas& capacities, ImplicitPlan& plan) {
    const Formula none = zero(planning.plan.graph);
    const Formula of_terms = none.number(planning.problem.precision == Precision::float32 ? 1e-1 : 1e-4);
    Formulas without = system.unknowns;
    for (std::size_t i = 0; i < without.size(); ++i) without[i] = system.floats[i] ? none : without[i];
    const Formulas sources = substitute(system.functions, system.unknowns, without);
    ProgramBuilder balance(planning), centre(planning);
    for (std::size_t i = 0; i < without.size(); ++i) {
        if (!system.floats[i]) continue;
        Formula gross = sources[i].call(Op::abs);
        for (const Formula other : without) {
            if (!other.is(0)) gross = gross + of_terms * tangent({sources[i]}, {other}, {other})[0].call(Op::abs);
        }
        // Derivatives of a closed species sum to 0 by themselves.
        if (!plan.solve_directly || !split_pointwise(planning.plan.graph, system.terms[i]).pointwise.is(0))
            plan.balances.push_back({system.species[i],
                                     keep_scalar(planning, balance, weighted_mean(system.functions[i], capacities[i])),
                                     keep_scalar(planning, balance, weighted_mean(gross, capacities[i]))});
        const Formula own = system.unknowns[i];
        centre.set(own, without_mean(planning, planning.problem.species[system.species[i]], own));
    }
    plan.balance = balance.plan();
    remove_turns(planning, centre.then());
    plan.centre = centre.plan();
}

std::optional<ProgramId> plan_new_state(Planning& planning, const Formulas& values) {
    const Formulas species = planning.species();
    if (values.ids() == species.ids()) return std::nullopt;
    ProgramBuilder program(planning);
    for (std::size_t s = 0; s < species.size(); ++s) {
        if (values[s].id != species[s].id)
            program.set(species[s],
                        where_it_lives(planning, planning.problem.species[s], values[s], values[s].number(0)));
    }
    return program.plan();
}

}  // namespace

Formula discrete_noise(Planning& planning, const Species& species) {
    if (planning.plan.decomposition.is_by_rows) return noise_in_cells(planning, species, planning.plan.dt);
    return discretisation_of(planning.problem).discretise(planning, {noise_rate(planning, species).id})[0];
}

LinearSystem implicit_system(Planning& planning) {
    const Problem& problem = planning.problem;
    const Formula step = planning.argument(0), one = step.number(1);
    const std::vector<NodeId> terms = transport_terms(planning);
    const Formulas functions = discretisation_of(problem).discretise_rates(planning, terms);
    const bool can_hold = std::ranges::count_if(problem.species, &Species::is_algebraic) > 1 &&
                          !are_solved_equations_linear(problem, planning.plan.graph);
    LinearSystem system;
    for (std::size_t s = 0; s < terms.size(); ++s) {
        const Species& own = problem.species[s];
        if (problem.numerics.splits_reaction && !own.is_algebraic && functions[s].is(0) && !problem.has_amplitude(own))
            continue;
        system.species.push_back(s);
        system.terms.push_back(terms[s]);
        system.functions.push_back(functions[s]);
        system.unknowns.push_back(planning.formula(own.value));
        system.masses.push_back(one.number(own.is_algebraic ? 0 : 1));
        const Formula is_chosen = step.call(Op::equal, one.number(-static_cast<double>(system.species.size())));
        const Formula moves = own.is_algebraic ? choose(step.call(Op::less, one.number(0)), is_chosen, one)
                                               : step.call(Op::max, one.number(0));
        system.factors.push_back(can_hold ? moves : own.is_algebraic ? one : step);
        system.floats.push_back(leaves_constant_open(problem, planning.plan.graph, s));
    }
    return system;
}

void plan_implicit(Planning& planning) {
    const Problem& problem = planning.problem;
    plan_stepping_scalars(planning, problem.numerics.splits_reaction ? plan_reaction(planning) : std::vector<NodeId>{});
    planning.plan.cycle.emplace_back();
    const LinearSystem system = implicit_system(planning);
    ProgramBuilder prepare(planning);
    const Preconditioner preconditioner = discretisation_of(problem).plan_preconditioner(planning, system, prepare);
    ImplicitPlan plan;
    plan.unknowns = system.species;
    plan.capacities = preconditioner.capacities.ids();
    plan.krylov = plan_krylov(planning, system, preconditioner, prepare);
    for (Field& stage : plan.stages) stage = planning.declare_field(system.species.size());
    const Formulas right_side = right_side_of(planning, system, plan);
    plan.right_side =
        ProgramBuilder(planning, {plan.stages[0]}).set(planning.values(plan.krylov.right_side), right_side).plan();
    if (preconditioner.is_exact)
        plan.solve_directly = ProgramBuilder(planning, {plan.stages[3]})
                                  .set(planning.values(plan.stages[3]), preconditioner.apply(right_side))
                                  .plan();
    plan_finish(planning, system, plan);
    plan_balances(planning, system, preconditioner.capacities, plan);
    plan.is_linear = are_solved_equations_linear(problem, planning.plan.graph);
    if (problem.numerics.splits_reaction) plan.reaction = plan_reaction_pass(planning);
    Formulas closed = planning.species();
    for (std::size_t s = 0; s < closed.size(); ++s) closed[s] = cut_off(closed[s], problem.species[s]);
    plan.close = plan_new_state(planning, history_formulas(planning, closed, planning.argument(0)));
    planning.plan.implicit = std::move(plan);
}

}  // namespace dapple
