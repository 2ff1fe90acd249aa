#include "solver/stepping/failure.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <deque>
#include "solver/formula/interval.hpp"
#include "solver/model/host/samples.hpp"
#include "solver/stepping/state_scan.hpp"

namespace dapple {
namespace {

/// The operations that are not finite for some finite operands, inner ones first.
std::vector<NodeId> restricted_terms(const Graph& graph, const std::vector<NodeId>& rates) {
    constexpr std::array restricted{Op::divide, Op::log,  Op::log10, Op::log1p, Op::sqrt,
                                    Op::pow,    Op::asin, Op::acos,  Op::tan,   Op::exp};
    std::vector<NodeId> terms = graph.walk(rates);
    std::erase_if(
        terms, [&](NodeId id) { return graph[id].is_constant() || std::ranges::count(restricted, graph[id].op) == 0; });
    return terms;
}

struct Suspect {
    std::size_t closeness;  ///< Which of the radii found it.
    NodeId term = 0;
    Index3 point{};
};

/// The term and the point that are closest to leaving a domain: the term has no bound over the smallest box of states.
std::optional<Suspect> find_suspect(const Problem& problem, const Plan& plan, Engine& engine, const Failure& failure,
                                    const std::vector<double>& scales, bool has_blown_up) {
    constexpr std::array radii{0.0, 1e-12, 1e-9, 1e-6, 1e-4, 1e-2, 0.1};
    std::vector<NodeId> rates;
    for (const std::size_t s : failure.species)
        rates.insert(rates.end(),
                     {problem.species[s].remainder, problem.species[s].noise, problem.species[s].conserved_noise});
    const Graph& graph = problem.graph;
    const std::vector<NodeId> terms = restricted_terms(graph, rates);
    if (terms.empty()) return std::nullopt;
    std::vector<NodeId> roots;
    for (const NodeId id : terms)
        roots.insert(roots.end(), {id, graph[id].operands.front(), graph[id].operands.back()});
    IntervalEvaluator evaluator(graph, roots);
    std::deque<InputSampler> inputs;
    for (const Input& input : problem.inputs) inputs.emplace_back(input.coarsened, problem.box());

    std::optional<Suspect> best;
    const std::size_t tried_radii = has_blown_up ? 1 : radii.size();
    each_state(problem, plan, engine, [&](const Index3& point, const std::vector<double>& values) {
        for (std::size_t closeness = best ? best->closeness : tried_radii; closeness-- > 0;) {
            const std::span<const Interval> bounds = evaluator.evaluate([&](NodeId id) {
                const Node& node = graph[id];
                if (node.op == Op::species)
                    return Interval::around(values[node.index], radii.at(closeness) * scales[node.index]);
                if (node.op == Op::coordinate) return Interval::of(coordinate_of(problem.box(), point, node.index));
                return node.op == Op::time    ? failure.times
                       : node.op == Op::input ? Interval::of(inputs[node.index](point))
                                              : Interval{};
            });
            std::size_t term = 0;
            while (term < terms.size() && (bounds[3 * term].is_finite() || !bounds[3 * term + 1].is_finite() ||
                                           !bounds[3 * term + 2].is_finite()))
                ++term;
            if (term == terms.size()) return;
            best = {closeness, terms[term], point};
        }
    });
    return best;
}

}  // namespace

std::string describe_loss(const Problem& problem, std::size_t species, double time) {
    return fmt::format(
        "species {} fell below what {} precision holds, and would have grown back by t = {:.4g}. Give it a cutoff if "
        "it is to die out, or else {}",
        problem.species[species].name, precision_name(problem.precision), time,
        problem.precision == Precision::float32 ? "set precision: double" : "solve for its logarithm");
}

std::string describe_failure(const Problem& problem, const Plan& plan, Engine& engine, const Failure& failure) {
    constexpr double beyond_reason = 1e9;
    std::size_t first = failure.species.at(0);
    double largest = 0;
    Index3 place{};
    std::vector<double> scales(problem.species.size());
    for (std::size_t s = 0; s < failure.sizes.size(); ++s)
        scales[s] = std::max(0.0, failure.sizes[s].so_far.magnitude());
    each_state(problem, plan, engine, [&](const Index3& point, const std::vector<double>& values) {
        for (std::size_t s = 0; s < values.size(); ++s) scales[s] = std::max(scales[s], std::abs(values[s]));
        for (const std::size_t s : failure.species) {
            if (std::abs(values[s]) > std::abs(largest)) first = s, largest = values[s], place = point;
        }
    });
    const bool has_blown_up = std::abs(largest) > beyond_reason;
    std::string cause = fmt::format("it had reached {:.3g} there", largest);
    const std::optional<Suspect> suspect = find_suspect(problem, plan, engine, failure, scales, has_blown_up);
    if (suspect && !(has_blown_up && problem.graph[suspect->term].op == Op::pow)) {
        const Op op = problem.graph[suspect->term].op;
        place = suspect->point;
        cause = fmt::format("{} {}", problem.print(suspect->term, true),
                            op == Op::exp      ? "overflows"
                            : op == Op::divide ? "divides by zero"
                                               : "leaves its domain");
        first = *std::ranges::find_if(failure.species, [&](std::size_t s) {
            const Species& own = problem.species[s];
            return std::ranges::count(problem.graph.walk({own.remainder, own.noise, own.conserved_noise}),
                                      suspect->term) > 0;
        });
    }
    return fmt::format("species {} {} {}, first at {}: {}", problem.species[first].name,
                       failure.stays_finite ? "changed faster than any step can follow" : "stopped being finite",
                       failure.when, describe_place(problem.box(), place), cause);
}

}  // namespace dapple
