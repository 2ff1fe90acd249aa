#include "solver/schemes/noise.hpp"

#include <algorithm>
#include "solver/model/local/finite_volumes.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

Formula noise_in_cell(Planning& planning, const Problem& problem, const Species& species, NodeId step,
                      bool is_regular) {
    Graph& graph = planning.plan.graph;
    const FiniteVolumes volumes(problem, graph, is_regular);
    const Cells& cells = volumes.cells();
    const auto drawn = [&](NodeId amplitude, const char* key, std::size_t component, const Offset& cell) {
        const Formula noise = planning.formula(amplitude) * white_noise(planning, step, species, key, component);
        return noise.is(0) ? noise
                           : planning.formula(graph.apply(Op::neighbour, {noise.id}, NeighbourCode{cell}.pack()));
    };
    const Formula capacity = volumes.capacity(species);
    Formula sum = drawn(species.noise, ".noise", 0, {}) * capacity.call(Op::sqrt);
    for (std::size_t number = 0; number < 2 * planning.problem.grid.dimensions; ++number) {
        const Face face{{}, number / 2, number % 2 == 0 ? -1 : 1};
        const Formula flux = drawn(species.conserved_noise, ".conserved_noise", face.axis, face.low()) *
                             (cells.aperture(face) * cells.radial_area(face)).call(Op::sqrt);
        if (!flux.is(0))
            sum = sum + cells.number(face.side / planning.problem.grid.spacing(face.axis)) *
                            choose(cells.is_wall(face), cells.number(0), flux);
    }
    return sum / capacity;
}

}  // namespace

Formula noise_in_cells(Planning& planning, const Species& species, NodeId step) {
    const auto in_volume = [&](const Problem& view) {
        return regular_or(noise_in_cell(planning, view, species, step, true),
                          noise_in_cell(planning, view, species, step, false));
    };
    const Problem& problem = planning.problem;
    const Formula none = zero(planning.plan.graph);
    if (!problem.has_amplitude(species)) return none;
    if (!problem.has_locations()) return in_volume(problem);
    const Formula noise = species.location.is_surface ? as_seen_by(planning, species, planning.formula(species.noise)) *
                                                            white_noise(planning, step, species, ".noise", 0) /
                                                            weight_in(planning, species.location).call(Op::sqrt)
                                                      : in_volume(view_of_region(problem, species.location.region));
    return where_it_lives(planning, species, noise, none);
}

Formula white_noise(Planning& planning, NodeId step, const Species& species, const char* key, std::size_t component) {
    const Grid& grid = planning.problem.grid;
    Graph& graph = planning.plan.graph;
    const Formula cell = zero(graph).number(grid.measure() / static_cast<double>(volume(grid.points)));
    const Formula scale = planning.formula(planning.plan.noise_switch) / (planning.formula(step) * cell).call(Op::sqrt);
    const auto stream = static_cast<std::uint32_t>(hash_combine(hash_text("species." + species.name + key), component));
    return scale * Formula{&graph, graph.leaf(Op::randn, stream)};
}

Formula noise_rate(Planning& planning, const Species& species) {
    Graph& graph = planning.plan.graph;
    Formula rate = planning.formula(species.noise) * white_noise(planning, planning.plan.dt, species, ".noise", 0);
    for (std::size_t axis = 0; axis < planning.problem.grid.dimensions; ++axis) {
        const Formula flux = planning.formula(species.conserved_noise) *
                             white_noise(planning, planning.plan.dt, species, ".conserved_noise", axis);
        const OperatorCode code = OperatorCode::along(axis, derived(species.bases().at(axis)));
        if (!flux.is(0)) rate = rate + Formula{&graph, graph.apply(Op::derivative, {flux.id}, code.pack())};
    }
    return rate;
}

StepNoise plan_noise(Planning& planning, GraphBuilder& builder, GraphBuilder::Stage& state, LinearPart& linear,
                     bool has_stages) {
    const Problem& problem = planning.problem;
    StepNoise noise{linear.zeros(), linear.zeros()};
    for (LinearPart::Block block : linear.blocks()) {
        const std::vector<std::size_t> members = block.weights.species;
        if (std::ranges::none_of(members, [&](std::size_t s) { return problem.has_amplitude(problem.species[s]); }))
            continue;
        const bool mixes = members.size() > 1 && std::ranges::all_of(members, [&](std::size_t s) {
                               return problem.graph[problem.species[s].noise].is_constant() &&
                                      problem.graph[problem.species[s].conserved_noise].is_constant();
                           });
        Formulas drawn = linear.zeros();
        for (const std::size_t s : members) {
            const Species& own = problem.species[s];
            const Formula rate =
                mixes ? white_noise(planning, planning.plan.dt, own, ".noise", 0) : noise_rate(planning, own);
            drawn[s] = builder.evaluate(state, rate.id, linear.held_in(s));
            if (has_stages && !mixes) noise.forcing[s] = drawn[s];
        }
        if (mixes) {
            block.weights.entries.clear();
            for (std::size_t row = 0; row < members.size(); ++row) {
                for (std::size_t column = 0; column <= row; ++column) block.weights.entries.emplace_back(row, column);
            }
            linear.add_product(linear.plan_weights(block, {{.noise = 1}}), 0, drawn, noise.increment);
            continue;
        }
        // Amplitudes that vary cannot be mixed mode by mode, so each species is then damped by its own terms alone.
        for (std::size_t row = 0; row < members.size(); ++row) {
            const std::size_t s = members[row];
            if (!problem.has_additive_noise(problem.species[s])) {
                if (!has_stages) noise.increment[s] = planning.formula(planning.plan.dt) * drawn[s];
                continue;
            }
            LinearPart::Block alone{{{s}, {block.weights.terms[row]}, {{0, 0}}, {}}, block.parts, block.needs_modes};
            std::erase_if(alone.weights.terms[0], [&](const LinearTerm& term) { return term.species != s; });
            linear.add_product(linear.plan_weights(alone, {{.phi1 = has_stages ? -1.0 : 0.0, .noise = 1}}), 0, drawn,
                               noise.increment);
        }
    }
    return noise;
}

bool has_pointwise_noise(const Problem& problem) {
    return std::ranges::all_of(problem.species, [&](const Species& species) {
        return species.noise_damping.empty() && !problem.graph[species.noise].has_derivative() &&
               problem.graph[species.conserved_noise].is_number(0);
    });
}

}  // namespace dapple
