#include "solver/model/equations/regrowth.hpp"

#include <algorithm>
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/ranges.hpp"
#include "solver/model/equations/signs.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

/// Whether some vector grows under a matrix, by rows, that has nothing negative off its diagonal. Its negative is then
/// no M-matrix, so elimination meets a pivot above 0.
bool has_growing_vector(std::vector<double> matrix, std::size_t size) {
    constexpr double rounding = 1e-9;
    for (std::size_t i = 0; i < size; ++i) matrix[i * (size + 1)] -= rounding * std::abs(matrix[i * (size + 1)]);
    for (std::size_t k = 0; k < size; ++k) {
        const double pivot = matrix[k * (size + 1)];
        if (pivot > 0) return true;
        for (std::size_t i = k + 1; i < size; ++i) {
            for (std::size_t j = k + 1; j < size && matrix[i * size + k] != 0; ++j) {
                if (matrix[k * size + j] != 0)
                    matrix[i * size + j] += matrix[i * size + k] * (matrix[k * size + j] / std::abs(pivot));
            }
        }
    }
    return false;
}

/// The reaction's Jacobian where some species are absent.
class Feedback {
public:
    Feedback(const Problem& problem, const std::vector<NodeId>& rates, std::vector<bool> is_nonnegative)
        : problem_(problem), graph_(problem.graph), is_nonnegative_(std::move(is_nonnegative)) {
        for (const NodeId rate : rates) {
            const NodeId reaction = reactions_.emplace_back(split_pointwise(graph_, rate).pointwise.id);
            std::vector<std::size_t>& read = read_.emplace_back();
            for (const NodeId id : graph_.walk({reaction})) {
                if (graph_[id].op == Op::species) read.push_back(graph_[id].index);
            }
        }
        capacities_.assign(problem.species.size(), INFINITY);
        for (std::size_t s = 0; s < rates.size(); ++s) {
            if (is_nonnegative_[s] && only_reacts_and_spreads(s, rates[s])) capacities_[s] = find_capacity(s);
        }
    }

    /// The species, if it can multiply by itself; or those with which it can; or none.
    std::vector<std::size_t> growing_with(std::size_t species) {
        constexpr std::size_t largest_examined = 24;
        std::vector<std::size_t> traces{species};
        if (bound(species, species, traces).high > 0) return traces;
        // The species from which it can be made, while it and they are traces.
        for (std::size_t next = 0; next < traces.size(); ++next) {
            for (const std::size_t source : read_[traces[next]]) {
                if (std::ranges::count(traces, source) > 0) continue;
                traces.push_back(source);
                if (!feeds(source, traces[next], traces)) traces.pop_back();
                if (traces.size() > largest_examined) return traces;
            }
        }
        // What only feeds on a growing cycle needs no care of its own.
        const bool is_in_cycle = std::any_of(traces.begin() + 1, traces.end(),
                                             [&](std::size_t other) { return feeds(species, other, traces); });
        const bool is_signed = std::ranges::any_of(traces, [&](std::size_t s) { return !is_nonnegative_[s]; });
        return is_in_cycle && (is_signed || grows_somewhere(traces)) ? traces : std::vector<std::size_t>{};
    }

private:
    bool only_reacts_and_spreads(std::size_t species, NodeId rate) {
        const Species& own = problem_.species[species];
        const auto is_laplacian = [&](const Summand& term) {
            return graph_[term.atom].op == Op::lap && graph_[term.atom].argument() == own.value;
        };
        const auto sets = [&](const Event& event) {
            return std::ranges::count(event.new_values, species, &std::pair<std::size_t, NodeId>::first) > 0;
        };
        const Formula spatial = split_pointwise(graph_, rate).spatial;
        return !problem_.is_noisy(own) && std::ranges::none_of(own.walls(), &BoundaryCondition::has_value) &&
               std::ranges::none_of(problem_.events, sets) &&
               (spatial.is(0) ||
                std::ranges::all_of(summands(graph_, spatial.id, &Node::is_field, std::not_fn(&Node::is_field)),
                                    is_laplacian));
    }

    /// A trap or a buffer that binds as K - q stays below K, if it starts there and falls there. Beyond K, the binding
    /// would look like an infection.
    double find_capacity(std::size_t species) {
        constexpr double rounding = 1e-12;
        const Species& own = problem_.species[species];
        const auto highest = [&](NodeId formula, double level) {
            return IntervalEvaluator(graph_, {formula})
                .evaluate(
                    [&](NodeId id) { return id == own.value ? Interval::of(level) : range_of(graph_[id], {}); })[0]
                .high;
        };
        for (const NodeId id : graph_.walk({reactions_[species]})) {
            if (graph_[id].op != Op::subtract || !graph_[graph_[id].operands[0]].is_constant()) continue;
            const Node rise = graph_[slope_by(graph_, id, own.value).id];
            if (!rise.is_constant() || !(rise.value < 0)) continue;
            const double level = -highest(id, 0) / rise.value;
            if (level > 0 && highest(own.initial, 0) <= level &&
                highest(reactions_[species], level * (1 + rounding)) < 0)
                return level * (1 - rounding);
        }
        return INFINITY;
    }

    NodeId slope(std::size_t row, std::size_t column) {
        const auto [entry, is_new] = slopes_.try_emplace({row, column});
        if (is_new) entry->second = slope_by(graph_, reactions_[row], problem_.species[column].value).id;
        return entry->second;
    }

    [[nodiscard]] Interval range_of(const Node& leaf, const std::vector<std::size_t>& traces) const {
        if (leaf.op != Op::species) return range_of_leaf(problem_, leaf);
        if (std::ranges::count(traces, leaf.index) > 0) return Interval::of(0);
        return is_nonnegative_[leaf.index] ? Interval{0, capacities_[leaf.index]} : Interval{};
    }

    Interval bound(std::size_t row, std::size_t column, const std::vector<std::size_t>& traces) {
        const NodeId formula = slope(row, column);
        return IntervalEvaluator(graph_, {formula}).evaluate([&](NodeId id) {
            return range_of(graph_[id], traces);
        })[0];
    }

    bool feeds(std::size_t source, std::size_t target, const std::vector<std::size_t>& traces) {
        const Interval gain = bound(target, source, traces);
        return is_nonnegative_[source] && is_nonnegative_[target] ? gain.high > 0 : !gain.is_zero();
    }

    /// Bounds cannot tell a reversible binding from an infection, so it tries the other species over many decades, and
    /// each formula of time and place at both ends of its range.
    bool grows_somewhere(const std::vector<std::size_t>& traces) {
        constexpr std::uint64_t trials = 200;
        constexpr double decades = 60;
        std::vector<NodeId> entries;
        for (const std::size_t row : traces) {
            for (const std::size_t column : traces) entries.push_back(slope(row, column));
        }
        const auto is_external = [](const Node& node) { return (node.uses & uses_species) == 0; };
        std::map<NodeId, Interval> ranges;
        for (const NodeId id : graph_.walk(entries, std::not_fn(is_external))) {
            if (!is_external(graph_[id]) && graph_[id].op != Op::species) continue;
            ranges[id] = IntervalEvaluator(graph_, {id}).evaluate([&](NodeId leaf) {
                return range_of(graph_[leaf], traces);
            })[0];
        }
        IntervalEvaluator evaluator(graph_, entries, {}, is_external);
        for (std::uint64_t trial = 0; trial < trials; ++trial) {
            std::uint64_t draws = 0;
            const auto values = evaluator.evaluate([&](NodeId id) {
                const std::uint64_t bits = hash_combine(trial, draws++);
                const double size = std::pow(10, decades * (0x1p-53 * static_cast<double>(bits >> 11U) - 0.5));
                const double end = bits % 2 == 0 ? ranges.at(id).low : ranges.at(id).high;
                return Interval::of(std::isfinite(end) ? end : std::copysign(size, end));
            });
            std::vector<double> matrix;
            for (const Interval& value : values)
                matrix.push_back(matrix.size() % (traces.size() + 1) == 0 ? value.high : std::max(value.high, 0.0));
            if (has_growing_vector(std::move(matrix), traces.size())) return true;
        }
        return false;
    }

    const Problem& problem_;
    Graph graph_;
    std::vector<bool> is_nonnegative_;
    std::vector<double> capacities_;  ///< Above which a species never rises.
    std::vector<NodeId> reactions_;
    std::vector<std::vector<std::size_t>> read_;  ///< The species in each reaction.
    std::map<std::pair<std::size_t, std::size_t>, NodeId> slopes_;
};

/// Higher derivatives, those of other species, and non-local terms can all make a pattern grow.
bool has_more_than_transport(const Graph& graph, NodeId rate, NodeId species) {
    return derivative_order(graph, rate, species) > 2 || std::ranges::any_of(graph.walk({rate}), [&](NodeId id) {
               const Node& node = graph[id];
               return node.op == Op::convolve || is_reduction(node.op) ||
                      (is_operator(node.op) && (graph[node.argument()].uses & uses_species) != 0 &&
                       !contains(graph, node.argument(), species));
           });
}

}  // namespace

void find_regrowing_species(Problem& problem, const std::vector<NodeId>& rates) {
    Feedback feedback(problem, rates, nonnegative_species(problem, rates));
    for (std::size_t s = 0; s < rates.size(); ++s) {
        Species& species = problem.species[s];
        if (species.can_regrow) continue;
        species.can_regrow = has_more_than_transport(problem.graph, rates[s], species.value);
        for (const std::size_t member : feedback.growing_with(s)) problem.species[member].can_regrow = true;
    }
    for (Species& species : problem.species) species.can_regrow = species.can_regrow && !species.is_algebraic;
}

}  // namespace dapple
