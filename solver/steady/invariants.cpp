#include "solver/steady/invariants.hpp"

#include <utility>

#include <fmt/format.h>
#include <algorithm>
#include <numbers>
#include "solver/builder/problem_builder.hpp"
#include "solver/model/limits.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

double drawn_share(std::uint64_t trial, std::uint64_t number) {
    return 0x1p-53 * static_cast<double>(hash_combine(hash_combine(1, trial), number) >> 11U);
}

/// Smooth, so that diffusion does not drown a slow reaction.
HostState disturbed(const Grid& grid, HostState state, const std::vector<double>& scales, double share,
                    std::size_t trial) {
    for (std::size_t s = 0; s < state.size(); ++s) {
        const auto draw = [&](std::size_t number) { return drawn_share(trial, 8 * s + number); };
        auto value = state[s].begin();
        each_point({{}, grid.points}, [&](const Index3& point) {
            double wave = 1 + draw(3);
            for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
                wave += draw(axis) / 3 *
                        std::cos(2 * std::numbers::pi * (static_cast<double>(point.at(axis)) + 0.5) /
                                 static_cast<double>(grid.points.at(axis)));
            *value += share * (draw(4) * scales[s] * wave / 3 - *value);
            ++value;
        });
    }
    return state;
}

std::vector<NodeId> formulas_of_rates(const Problem& problem) {
    std::vector<NodeId> roots;
    for (const Species& species : problem.own_species()) {
        roots.push_back(species.written_rate);
        for (const BoundaryCondition& wall : species.walls()) {
            if (wall.has_value()) roots.push_back(wall.value);
        }
    }
    return roots;
}

}  // namespace

Invariants find_invariants(const Problem& problem, const HostState& state, const std::vector<double>& scales,
                           const HostState& capacities, const std::function<HostState(const HostState&)>& rates_at) {
    constexpr double rounding = 1e-11, least_share = 1e-6;
    const std::size_t count = state.size();
    Columns totals(count), probes(count);
    std::vector<double> gross(count);
    double share = 0.25;
    for (std::size_t trial = 0; totals[0].size() < count + 2; ++trial) {
        const HostState rates = rates_at(disturbed(problem.grid, state, scales, share, trial));
        const auto is_finite = [](const std::vector<double>& own) { return std::isfinite(dot_product(own, own)); };
        if (!std::ranges::all_of(rates, is_finite)) {
            if ((share /= 4) < least_share) throw Divergence("the rates are not finite near this state");
            continue;
        }
        for (std::size_t s = 0; s < count; ++s) {
            long double total = 0, probe = 0;
            for (std::size_t i = 0; i < rates[s].size(); ++i) {
                total += capacities[s][i] * rates[s][i];
                probe += capacities[s][i] * rates[s][i] * (2 * drawn_share(~trial, i) - 1);
                gross[s] += capacities[s][i] * std::abs(rates[s][i]);
            }
            totals[s].push_back(static_cast<double>(total)), probes[s].push_back(static_cast<double>(probe));
        }
    }
    const auto vanishing = [&](Columns sums) {
        for (std::size_t s = 0; s < count; ++s) {
            for (double& sum : sums[s]) sum /= gross[s] > 0 ? gross[s] : 1;
            // An equation that is solved has no part in any.
            for (std::size_t other = 0; other < count; ++other)
                sums[s].push_back(other == s && problem.species[s].is_algebraic ? 1 : 0);
        }
        Columns found = vanishing_combinations(sums, rounding);
        for (std::vector<double>& weights : found) {
            for (std::size_t s = 0; s < count; ++s)
                weights[s] = std::abs(weights[s]) < 1e3 * rounding ? 0 : weights[s] / (gross[s] > 0 ? gross[s] : 1);
        }
        return found;
    };
    return {vanishing(probes), vanishing(totals)};
}

std::vector<std::size_t> axes_of_shifts(const Problem& problem) {
    const Graph& graph = problem.graph;
    std::vector<NodeId> roots = formulas_of_rates(problem);
    if (problem.shape) roots.push_back(*problem.shape);
    // The coordinates in a kernel are distances.
    std::vector<NodeId> nodes;
    while (!roots.empty()) {
        for (const NodeId id :
             graph.walk(std::exchange(roots, {}), [](const Node& node) { return node.op != Op::convolve; })) {
            nodes.push_back(id);
            if (graph[id].op == Op::convolve) roots.push_back(graph[id].argument());
        }
    }
    std::vector<std::size_t> axes;
    for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis) {
        const auto is_fixed = [&](NodeId id) {
            return graph[id].op == Op::input || (graph[id].op == Op::coordinate && graph[id].index == axis);
        };
        if (!problem.grid.has_walls(axis) && std::ranges::none_of(nodes, is_fixed)) axes.push_back(axis);
    }
    return axes;
}

Problem steady_problem(const Problem& problem, const ParameterValues& assigned) {
    if (std::ranges::any_of(formulas_of_rates(problem),
                            [&](NodeId id) { return (problem.graph[id].uses & uses_time) != 0; }))
        throw InputError("a steady state and its stability need rates and walls that do not depend on t");
    if (problem.has_locations())
        throw InputError(
            "Newton's method, eigenvalues and branches take no compartments and no surface species; "
            "'time.end: steady' finds a stable state");
    if (problem.own_species().size() > limits::implicit_species)
        throw InputError(
            fmt::format("over the limit of {} species for a steady state and its stability", limits::implicit_species));
    Model model = problem.model->written ? *problem.model->written : *problem.model;
    model.time = {model.time.entry, model.time.start};
    model.time.scheme = SourceText{"implicit"};
    model.events.clear(), model.spectra.clear(), model.tips.clear();
    model.molecules.reset(), model.stop_when.reset();
    model.domain.dealias = Model::Domain{}.dealias, model.decomposition = Model{}.decomposition;
    for (Model::Species& species : model.species)
        species.linear = species.cutoff = species.noise = species.conserved_noise = {};
    Problem like = problem;
    like.model = std::make_shared<const Model>(std::move(model));
    like.precision = Precision::float64;
    like.clock.is_automatic = false;
    Problem steady = rebuild_problem(like, assigned, {problem.numerics, true});
    const auto remembers = [&](const NamedFormula& own) {
        return std::ranges::any_of(steady.graph.walk({own.formula}),
                                   [&](NodeId id) { return steady.graph[id].op == Op::recorded; });
    };
    std::erase_if(steady.diagnostics, remembers), std::erase_if(steady.output_fields, remembers);
    return steady;
}

}  // namespace dapple
