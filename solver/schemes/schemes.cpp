#include "solver/schemes/schemes.hpp"

#include <algorithm>
#include "solver/model/histories.hpp"
#include "solver/plan/passes/footprints.hpp"
#include "solver/plan/passes/lanes.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/mode_tables.hpp"
#include "solver/plan/passes/observation.hpp"
#include "solver/plan/passes/program_builder.hpp"
#include "solver/plan/passes/sizes.hpp"
#include "solver/plan/passes/state_copies.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/stored_coefficients.hpp"
#include "solver/schemes/fluctuations.hpp"
#include "solver/schemes/gauges.hpp"
#include "solver/schemes/history_step.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {
namespace {

/// All formulas see the state before any of them.
ProgramId plan_assignments(Planning& planning, const Assignments& new_values) {
    const Formulas values = assigned_values(planning, new_values), species = planning.species();
    ProgramBuilder program(planning);
    for (std::size_t i = 0; i < values.size(); ++i)
        program.set(species[new_values[i].first], inside_shape(planning, values[i], zero(planning.plan.graph)));
    return program.plan();
}

void plan_cycle_of_steps(Planning& planning) {
    HistoryStep histories(planning);
    FluctuationStep fluctuations(planning);
    const Numerics& numerics = planning.problem.numerics;
    (numerics.scheme == Scheme::strang ? plan_strang : numerics.has_stages() ? plan_rkl2 : plan_exponential)(planning);
    fluctuations.add_to_cycle();
    histories.add_to_cycle();
}

Plan plan_with_halo(const Problem& problem, const DeviceLimits& limits, const PlanOptions& options,
                    std::size_t stencil_reach) {
    Planning planning{problem, limits, options, {}};
    Plan& plan = planning.plan;
    plan.graph = problem.graph;
    const Discretisation& space = discretisation_of(problem);
    if (options.subdomains < 1 || options.subdomains > space.most_subdomains(problem))
        throw std::logic_error("the grid has no such count of subdomains");
    plan.decomposition = space.decompose(problem, options.subdomains, stencil_reach);
    plan.state = plan.add_subdomain_buffer(
        "state", field_size(plan.decomposition) * problem.species.size() * planning.real_size());
    plan.stored = plan.add_subdomain_buffer("stored fields");
    plan.given_fields = planning.declare_field(LocationFields(problem).end).count;
    plan.work = plan.add_subdomain_buffer("work");
    plan.mode_table_buffer = plan.add_subdomain_buffer("tables");
    plan.buffers[plan.mode_table_buffer].is_per_step_size = true;
    plan.weight_recipe = plan.add_buffer("tables");
    plan.dt = plan.graph.variable(problem.clock.dt);
    plan.noise_switch = plan.graph.variable(1);
    plan.faults = plan.add_buffer("tables", 2 * problem.species.size() * sizeof(std::int32_t));
    plan.scalars = options.subdomains == 1 ? plan.add_buffer("tables") : plan.add_subdomain_buffer("tables");
    plan.partials = plan.add_buffer("tables");

    problem.numerics.is_implicit() ? plan_implicit(planning) : plan_cycle_of_steps(planning);
    plan.decomposition.pairs_modes =
        !plan.decomposition.is_by_rows &&
        needs_paired_modes(planning);  // before the outputs, which must not change the bits

    plan_stored_coefficients(planning);
    plan_gauges(planning);
    Assignments initial;
    for (std::size_t s = 0; s < problem.species.size(); ++s) initial.emplace_back(s, problem.species[s].initial);
    plan.initial = plan_assignments(planning, initial);
    std::map<Assignments, ProgramId> planned;  // the times of one list share their passes
    for (const Event& event : problem.events) {
        const auto [entry, is_new] = planned.try_emplace(event.new_values);
        if (is_new) entry->second = plan_assignments(planning, event.new_values);
        plan.events.push_back(entry->second);
    }
    if (!problem.histories.empty()) {
        plan.events.push_back(plan_assignments(planning, start_histories(problem, plan.graph)));
        plan.events.push_back(plan_assignments(
            planning, update_histories(problem, planning.formula(plan.graph.leaf(Op::time, elapsed_time)))));
    }
    Observation observation;
    observation.one = plan.graph.number(1);
    space.plan_observed_fields(planning, observation);
    plan_readout(planning, observation);
    plan.observation = std::move(observation);
    plan_state_copies(planning);
    if (options.plan_programs) options.plan_programs(planning);
    plan_fft_lanes(planning);
    plan_footprints(planning);
    return std::move(plan);
}

}  // namespace

Formulas assigned_values(Planning& planning, const Assignments& new_values) {
    std::vector<NodeId> formulas(new_values.size());
    std::ranges::transform(new_values, formulas.begin(), [&](const auto& own) {
        return located(planning.problem, planning.formula(own.second), planning.problem.species[own.first].location, 0)
            .id;
    });
    return discretisation_of(planning.problem).discretise(planning, formulas);
}

// How far stencils reach is known only once they have been planned.
Plan make_plan(const Problem& problem, const DeviceLimits& limits, const PlanOptions& options) {
    Plan plan = plan_with_halo(problem, limits, options, 1);
    std::size_t reach = 0;
    for (const Pass& pass : plan.passes) {
        if (const auto* stencil = std::get_if<StencilPass>(&pass))
            reach = std::max(reach, stencil->reach.at(plan.decomposition.halo_axis));
    }
    if (plan.decomposition.has_halos() && reach > plan.decomposition.reach)
        plan = plan_with_halo(problem, limits, options, reach);
    return plan;
}

// With its sign, so that the error of a pattern can be told from that of its mean.
void keep_greatest_errors(Planning& planning, ProgramBuilder& program, const Formulas& errors) {
    const Field estimates = planning.declare_field(errors.size());
    planning.plan.copies.estimates = estimates.first;
    const Formulas kept = planning.values(estimates);
    for (std::size_t s = 0; s < errors.size(); ++s)
        program.set(kept[s],
                    choose(kept[s].call(Op::abs).call(Op::greater, errors[s].call(Op::abs)), kept[s], errors[s]));
}

Formulas at_row(Planning& planning, const std::vector<NodeId>& formulas, std::uint32_t row) {
    Graph& graph = planning.plan.graph;
    const auto is_timed = [](const Node& node) { return !node.is_field && !node.is_constant(); };
    NodeMap done;
    Formulas staged;
    for (const NodeId formula : formulas)
        staged.push_back({&graph, rewrite(
                                      graph, formula, is_timed,
                                      [&](NodeId id) { return graph.apply(Op::staged, {id}, row); }, done)});
    return staged;
}

std::vector<Launch> launches_of(const Plan& plan, ProgramId program) {
    std::vector<Launch> launches;
    for (const PassId pass : plan.programs[program].passes) launches.push_back({pass});
    return launches;
}

Formula cut_off(Formula value, const Species& species) {
    const Formula threshold{value.graph, species.cutoff};
    if (threshold.is(0)) return value;
    const Formula is_small = value.call(Op::abs).call(Op::less, threshold);
    return {value.graph, value.graph->apply(Op::choose, {is_small.id, value.number(0).id, value.id})};
}

void close_steps_with(Plan& plan, std::vector<Launch> closing) {
    if (closing.empty()) return;
    for (Launch& launch : closing) launch.role = Role::closes;
    for (std::vector<Launch>& launches : plan.cycle) {
        auto boundary = std::ranges::find_if(launches, [](const Launch& own) { return own.role != Role::closes; });
        if (boundary->role == Role::joins) {
            boundary->role = Role::opens;
            boundary = launches.insert(boundary, {boundary->pass, Role::closes}) + 1;
        }
        launches.insert(boundary, closing.begin(), closing.end());
    }
}

}  // namespace dapple
