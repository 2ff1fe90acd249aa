#include <algorithm>

#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/diffusion.hpp"
#include "solver/plan/passes/graph_builder.hpp"
#include "solver/plan/passes/program_builder.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/schemes/noise.hpp"
#include "solver/schemes/reaction.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple {
namespace {

/// A work-item of a GPU has no registers for the many species of a cell model at all its points.
bool keeps_reaction_apart(const Planning& planning) {
    const std::span<const Species> species = planning.problem.own_species();
    const auto local =
        static_cast<std::size_t>(std::ranges::count_if(species, [](const Species& own) { return own.terms.empty(); }));
    return !planning.limits.prefers_serial && !planning.problem.numerics.halo_width &&
           local >= DeviceProfile::least_species_apart && 2 * local > species.size();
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
    auto reaction = [&planning, added = std::optional<PassId>()]() mutable {
        return added ? *added : *(added = plan_reaction_pass(planning));
    };

    if (std::all_of(problem.species.begin(), problem.species.end(), [](const Species& s) { return s.terms.empty(); })) {
        return {{{reaction(), Role::repeats}}};
    }
    if (keeps_reaction_apart(planning)) {
        // Each step ends in the layout that the next one starts in.
        std::vector<Launch> launches{{reaction(), Role::joins}};
        for (const std::size_t axis : {0U, 2U, 1U}) {
            if (axis < problem.grid.dimensions)
                launches.push_back({plan_diffusion(planning, axis, Held::diffusing), Role::opens});
        }
        std::vector<Launch> reversed = launches;
        std::reverse(reversed.begin() + 1, reversed.end());
        return {launches, reversed};
    }
    const PassId x = plan_diffusion(planning, 0, Held::reacting);
    if (problem.grid.dimensions == 1) {
        if (is_fused(x)) return {{{x, Role::repeats}}};
        return {{{reaction(), Role::joins}, {x, Role::opens}}};
    }
    if (plan.decomposition.halo_axis == 1) {
        const Launch y{plan_diffusion(planning, 1, Held::all), Role::opens};
        if (is_fused(x)) return {{{x, Role::leads, true}, y}};
        return {{{reaction(), Role::joins}, {x, Role::opens, true}, y}};
    }
    std::vector<std::vector<Launch>> cycle;
    for (const PassId pass : {x, plan_diffusion(planning, 1, Held::reacting)}) {
        cycle.push_back({{pass, Role::joins}});
        if (!is_fused(pass)) cycle.back() = {{pass, Role::closes}, {reaction(), Role::joins}, {pass, Role::opens}};
    }
    if (problem.grid.dimensions == 3) {
        const PassId z = plan_diffusion(planning, 2, Held::all);
        for (auto& launches : cycle) {
            launches.back().feeds_halos = plan.decomposition.has_halos();
            launches.push_back({z, Role::opens});
        }
    }
    return cycle;
}

}  // namespace

Formulas add_weighted_noise(Planning& planning, Formulas values, std::uint32_t row) {
    const Problem& problem = planning.problem;
    if (has_pointwise_noise(problem)) return values;
    std::vector<std::vector<LinearTerm>> damping;
    damping.reserve(problem.species.size());
    for (const Species& species : problem.species) damping.push_back(species.noise_damping);
    GraphBuilder builder(planning);
    GraphBuilder::Stage state = builder.state(row);
    state.points = values;
    LinearPart linear(planning, damping);
    const Formulas increments = plan_noise(planning, builder, state, linear, false).increment;
    for (std::size_t s = 0; s < increments.size(); ++s) {
        if (!increments[s].is(0))
            values[s] =
                cut_off(values[s] + builder.convert(increments[s], linear.held_in(s), at_points), problem.species[s]);
    }
    return values;
}

void plan_strang(Planning& planning) {
    const Problem& problem = planning.problem;
    Plan& plan = planning.plan;
    std::vector<NodeId> roots = plan_reaction(planning);
    const Formulas species = planning.species(), noisy = add_weighted_noise(planning, species, 0);
    ProgramBuilder noise(planning);
    for (std::size_t s = 0; s < species.size(); ++s) {
        if (noisy[s].id != species[s].id) noise.set(species[s], noisy[s]);
        if (noisy.ids() == species.ids())
            roots.push_back(plan.reaction.with_noise[s] =
                                (species[s] + planning.formula(plan.dt) * noise_rate(planning, problem.species[s])).id);
    }
    std::ranges::copy(noise.formulas(), std::back_inserter(roots));
    plan_stepping_scalars(planning, roots);
    std::vector<Launch> closing = launches_of(plan, noise.plan_in_step());
    plan.cycle = plan_cycle(planning);
    close_steps_with(plan, std::move(closing));
}

}  // namespace dapple
