#include <algorithm>

#include "solver/formula/calculus.hpp"
#include "solver/plan/passes/diffusion.hpp"
#include "solver/plan/passes/graph_builder.hpp"
#include "solver/plan/passes/graph_schedule.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple {
namespace {

std::vector<NodeId> jacobian(Graph& graph, const Problem& problem) {
    std::vector<NodeId> entries;
    const auto is_known = [&](NodeId id) {
        return graph[id].op == Op::species || (graph[id].uses & uses_species) == 0;
    };
    for (const Species& row : problem.species) {
        for (const Species& column : problem.species) {
            const auto known = [&](NodeId id) { return zero(graph).number(id == column.value ? 1 : 0); };
            entries.push_back(differentiate(graph, row.remainder, is_known, known).id);
        }
    }
    return entries;
}

/// Sets the plan's reaction and scalars. Returns the operator graph that adds the noise, if that is not pointwise.
std::vector<Launch> plan_reaction(Planning& planning) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    Reaction& reaction = planning.plan.reaction;
    reaction.rates = problem.formulas(&Species::remainder);
    if (problem.reaction_method == ReactionMethod::stiff) reaction.jacobian = jacobian(graph, problem);
    bool is_pointwise = true;
    for (const Species& species : problem.species) {
        const Formula value = planning.formula(species.value), dt = planning.formula(planning.plan.dt);
        reaction.with_noise.push_back((value + dt * noise_rate(planning, species)).id);
        reaction.cut_off.push_back(cut_off(value, species).id);
        is_pointwise = is_pointwise && !graph[reaction.with_noise.back()].has_derivative();
    }
    std::vector<GraphResult> noisy;
    if (!is_pointwise) {
        GraphBuilder builder(planning);
        GraphBuilder::Stage state = builder.state(0);
        for (std::size_t s = 0; s < problem.species.size(); ++s)
            noisy.push_back({builder.evaluate(state, reaction.with_noise[s], at_points).id, s});
        reaction.with_noise = problem.formulas(&Species::value);
    }
    std::vector<NodeId> roots = values_of(noisy);
    for (const auto* part : {&reaction.rates, &reaction.jacobian, &reaction.with_noise, &reaction.cut_off}) {
        roots.insert(roots.end(), part->begin(), part->end());
    }
    plan_stepping_scalars(planning, roots);
    return plan_stepping_graph(planning, noisy);
}

// Linear steps along different axes commute, so steps alternate their order, and neighbours share a pass:
//   1D   (R Dx R | R Dx R | ...)
//   2D   (Dx R | R Dx) (Dy R | R Dy)
//   3D   (Dx R | R Dx) Dz (Dy R | R Dy) Dz
// Diffusion across halos must follow their exchange, so it never holds the end of a step. In 2D that leaves
//        (R | R Dx) Dy
std::vector<std::vector<Launch>> plan_cycle(Planning& planning) {
    const Problem& problem = planning.problem;
    Plan& plan = planning.plan;
    const auto is_fused = [&](PassId pass) { return std::holds_alternative<LinePass>(plan.passes[pass]); };
    auto reaction = [&plan, added = std::optional<PassId>()]() mutable {
        return added ? *added : *(added = plan.add_pass(ReactionPass{}));
    };

    if (std::all_of(problem.species.begin(), problem.species.end(), [](const Species& s) { return s.terms.empty(); })) {
        return {{{reaction(), Role::repeats}}};
    }
    const PassId x = plan_diffusion(planning, 0, true);
    if (problem.grid.dimensions == 1) {
        if (is_fused(x)) return {{{x, Role::repeats}}};
        return {{{reaction(), Role::joins}, {x, Role::opens}}};
    }
    if (plan.decomposition.halo_axis == 1) {
        const Launch y{plan_diffusion(planning, 1, false), Role::opens};
        if (is_fused(x)) return {{{x, Role::leads, true}, y}};
        return {{{reaction(), Role::joins}, {x, Role::opens, true}, y}};
    }
    std::vector<std::vector<Launch>> cycle;
    for (const PassId pass : {x, plan_diffusion(planning, 1, true)}) {
        cycle.push_back({{pass, Role::joins}});
        if (!is_fused(pass)) cycle.back() = {{pass, Role::closes}, {reaction(), Role::joins}, {pass, Role::opens}};
    }
    if (problem.grid.dimensions == 3) {
        const PassId z = plan_diffusion(planning, 2, false);
        for (auto& launches : cycle) {
            launches.back().feeds_halos = plan.decomposition.has_halos();
            launches.push_back({z, Role::opens});
        }
    }
    return cycle;
}

/// Opens the boundary between two steps, to put launches there.
void insert_between_steps(std::vector<Launch>& launches, const std::vector<Launch>& inserted) {
    auto boundary =
        std::find_if(launches.begin(), launches.end(), [](const Launch& l) { return l.role != Role::closes; });
    if (boundary->role == Role::joins) {
        boundary->role = Role::opens;
        boundary = launches.insert(boundary, {boundary->pass, Role::closes}) + 1;
    }
    launches.insert(boundary, inserted.begin(), inserted.end());
}

}  // namespace

void plan_strang(Planning& planning) {
    const std::vector<Launch> noise = plan_reaction(planning);
    planning.plan.cycle = plan_cycle(planning);
    for (auto& launches : planning.plan.cycle) {
        if (!noise.empty()) insert_between_steps(launches, noise);
    }
}

}  // namespace dapple
