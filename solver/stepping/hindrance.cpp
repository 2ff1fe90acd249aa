#include "solver/stepping/hindrance.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/host/point_sampler.hpp"
#include "solver/model/limits.hpp"
#include "solver/stepping/state_scan.hpp"

namespace dapple {
namespace {

using Cause = Hindrance::Cause;

/// A term, and a pointwise formula that is large where it is to blame.
struct Suspicion {
    NodeId term, measure;
};

/// By how fast each term answers its species, or else by its size.
std::vector<Suspicion> suspect_reaction(Problem& problem, std::size_t species, bool by_slope) {
    Graph& graph = problem.graph;
    const Species& own = problem.species[species];
    std::vector<Suspicion> suspicions;
    const auto is_sum = [](const Node& node) { return node.op >= Op::negate && node.op <= Op::subtract; };
    for (const NodeId id : graph.walk({own.remainder}, is_sum)) {
        if (is_sum(graph[id]) || graph[id].is_zero()) continue;
        const NodeId reaction = split_pointwise(graph, id).pointwise.id;
        suspicions.push_back({id, by_slope ? slope_by(graph, reaction, own.value).id : reaction});
    }
    return suspicions;
}

/// The species whose transport limits the step, and its coefficient.
std::pair<std::size_t, NodeId> find_transport(const Problem& problem, std::size_t lagging,
                                              const StiffnessBounds& bounds) {
    if (const auto& diffusion = problem.species[lagging].stabilised) return {lagging, diffusion->diffusivity};
    const auto rate = [&](const StiffTerm& term) {
        return bounds.coefficients[static_cast<std::size_t>(&term - problem.stiff_terms.data())] *
               std::pow(highest_wavenumber(problem.box()), term.order);
    };
    const StiffTerm& term = *std::ranges::max_element(problem.stiff_terms, {}, rate);
    return {term.row, term.coefficient};
}

std::size_t species_holding(const Problem& problem, NodeId term) {
    const auto own_species = problem.own_species();
    const auto found = std::ranges::find_if(own_species, [&](const Species& own) {
        return contains(problem.graph, own.remainder, term) || contains(problem.graph, own.linear, term) ||
               std::ranges::any_of(own.walls(), [&](const BoundaryCondition& wall) {
                   return wall.has_value() && contains(problem.graph, wall.value, term);
               });
    });
    return static_cast<std::size_t>(found - own_species.begin());
}

std::string advice_on(const Problem& problem, Cause cause) {
    if (cause == Cause::feature) return "Try a slower or smoother term, or its mean over time";
    if (cause == Cause::transport)
        return "Try a coefficient that varies less, a coarser grid, or domain.method: finite-volume if the method is "
               "spectral";
    const bool can_be_stiff = problem.numerics.reaction_method != ReactionMethod::stiff &&
                              problem.own_species().size() <= limits::stiff_species &&
                              (problem.numerics.splits_reaction || problem.numerics.has_stages());
    if (cause == Cause::stability)
        return fmt::format("Try {}replacing the fast reaction by its equilibrium, and check the units of its constants",
                           problem.own_species().size() <= limits::implicit_species && !problem.has_noise()
                               ? "time.scheme: implicit, or "
                           : can_be_stiff ? "time.reaction: stiff, or "
                                          : "");
    return fmt::format("Try {}a larger time.tolerance, and check the units of the constants and of time.end",
                       problem.numerics.scheme == Scheme::strang ? "time.scheme: etdrk4 or " : "");
}

}  // namespace

std::string describe_hindrance(const Problem& given, const Plan& plan, Engine& engine, const Hindrance& hindrance,
                               double time, const StiffnessBounds& bounds) {
    Problem problem = given;
    const std::size_t own_count = problem.own_species().size();
    std::size_t species = hindrance.species;
    std::vector<Suspicion> suspicions;
    if (hindrance.cause == Cause::feature) {
        species = species_holding(problem, hindrance.term);
        suspicions = {{hindrance.term, hindrance.term}};
    } else if (hindrance.cause == Cause::transport) {
        const auto [moved, coefficient] = find_transport(problem, species, bounds);
        species = moved;
        suspicions = {{split_pointwise(problem.graph, problem.species[species].remainder).spatial.id, coefficient}};
    } else if (species >= own_count) {
        const History& history = *std::ranges::find_if(problem.histories.rbegin(), problem.histories.rend(),
                                                       [&](const History& own) { return own.record <= species; });
        suspicions = {{history.written, history.argument}};
    } else {
        suspicions = suspect_reaction(problem, species, hindrance.cause == Cause::stability);
    }
    if (suspicions.empty()) suspicions = {{problem.species[species].rate, problem.species[species].value}};

    std::vector<NodeId> measures;
    std::ranges::transform(suspicions, std::back_inserter(measures), &Suspicion::measure);
    PointSampler sampler(problem, measures);
    std::optional<PointSampler> inside;
    if (problem.shape) inside.emplace(problem, std::vector{*problem.shape});
    double greatest = -1;
    NodeId term = suspicions[0].term;
    Index3 place{};
    each_state(problem, plan, engine, [&](const Index3& point, const std::vector<double>& values) {
        if (inside && (*inside)(place_of_point(point), time)[0] == 0) return;
        const std::span<const double> found = sampler(place_of_point(point), time, values);
        for (std::size_t i = 0; i < found.size(); ++i) {
            if (std::abs(found[i]) > greatest) greatest = std::abs(found[i]), term = suspicions[i].term, place = point;
        }
    });
    const char* reason = hindrance.cause == Cause::stability   ? "is stiff"
                         : hindrance.cause == Cause::feature   ? "changes quickly"
                         : hindrance.cause == Cause::transport ? "moves it quickly"
                                                               : "needs that for accuracy";
    return fmt::format("{}, the term {} {}, most of all at {}. {}",
                       species < own_count ? "In species " + problem.species[species].name : "In a history",
                       problem.print(term, true), reason, describe_place(problem.box(), place),
                       advice_on(problem, hindrance.cause));
}

}  // namespace dapple
