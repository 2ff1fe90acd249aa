#include "solver/model/local/layers.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/formula/calculus.hpp"
#include "solver/model/equations/scaled_divergence.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/local/segments.hpp"

namespace dapple {
namespace {

bool is_fixed_field(const Node& node) {
    return node.is_field && (node.uses & ~(uses_parameter | uses_position | uses_input)) == 0;
}

/// Whether the formula jumps, or changes by more than a ratio, between two neighbouring centres.
bool is_rough(const Problem& problem, NodeId formula, std::size_t axis, double ratio, bool counts_jumps) {
    constexpr std::size_t most_boxes = 20000;
    const Grid& grid = problem.grid;
    IntervalEvaluator evaluator(problem.graph, {formula});
    Box whole{{}, grid.points};
    for (std::size_t other = 0; other < 3; ++other) {
        const auto is_coordinate = [&](NodeId id) {
            return problem.graph[id].op == Op::coordinate && problem.graph[id].index == other;
        };
        if (std::ranges::none_of(problem.graph.walk({formula}), is_coordinate)) whole.extent.at(other) = 1;
    }
    std::vector<Box> waiting{whole};
    for (std::size_t seen = 0; !waiting.empty(); ++seen) {
        Box box = waiting.back();
        waiting.pop_back();
        const Interval bounds = evaluator.evaluate([&](NodeId id) {
            const std::size_t own = problem.graph[id].index;
            const double h = grid.spacing(own),
                         low = grid.first_point(own) + static_cast<double>(box.first.at(own)) * h,
                         margin = own == axis ? h / 2 : 0;
            return Interval{low - margin, low + static_cast<double>(box.extent.at(own) - 1) * h + margin};
        })[0];
        const double least = bounds.holds(0) ? 0 : std::min(std::abs(bounds.low), std::abs(bounds.high));
        if (!(counts_jumps && evaluator.may_jump()) && bounds.magnitude() <= ratio * least) continue;
        if (volume(box.extent) == 1) return true;
        if (seen > most_boxes) return counts_jumps;
        const auto longest = static_cast<std::size_t>(std::ranges::max_element(box.extent) - box.extent.begin());
        waiting.push_back(box);
        box.first.at(longest) += waiting.back().extent.at(longest) /= 2;
        box.extent.at(longest) -= waiting.back().extent.at(longest);
        waiting.push_back(box);
    }
    return false;
}

/// The outermost condition on position that a formula holds.
std::optional<NodeId> fixed_condition_in(const Graph& graph, NodeId formula) {
    const std::vector<NodeId> nodes = graph.walk({formula});
    const auto found = std::find_if(nodes.rbegin(), nodes.rend(), [&](NodeId id) {
        return is_fixed_field(graph[id]) && graph[id].op >= Op::less && graph[id].op <= Op::logical_not;
    });
    return found == nodes.rend() ? std::nullopt : std::optional(*found);
}

Formula given(Formula formula, NodeId condition, bool holds) {
    Graph& graph = *formula.graph;
    NodeMap done{{condition, graph.number(holds ? 1 : 0)}};
    for (const NodeId id : graph.walk({formula.id}, [&](const Node& node) { return graph.id_of(node) > condition; })) {
        Node node = graph[id];
        if (id <= condition || node.operands.empty()) {
            done.emplace(id, id);
            continue;
        }
        for (NodeId& operand : node.operands) operand = done.at(operand);
        const bool is_decided = node.op == Op::choose && graph[node.operands[0]].op == Op::number;
        done[id] = is_decided ? node.operands[graph[node.operands[0]].value != 0 ? 1 : 2]
                              : graph.apply(node.op, node.operands, node.index);
    }
    return {&graph, done.at(formula.id)};
}

constexpr std::size_t most_materials = 16;

/// Adds the pairs of a condition and what the coefficient is where it holds.
void split_into_materials(Formula coefficient, Formula where, std::vector<std::pair<Formula, Formula>>& materials) {
    const std::optional<NodeId> condition = fixed_condition_in(*where.graph, coefficient.id);
    if (!condition || materials.size() > most_materials) {
        materials.emplace_back(where, coefficient);
        return;
    }
    const Formula own{where.graph, *condition};
    split_into_materials(given(coefficient, *condition, true), where * own, materials);
    split_into_materials(given(coefficient, *condition, false), where * own.call(Op::logical_not), materials);
}

/// coefficient = the product of `fixed`, which depend on position alone, times the rest.
struct Separation {
    std::vector<Factor> fixed, rest;
    /// Where the rest holds a condition on position, as in if(x < 1, u, 2).
    std::vector<std::pair<Formula, Formula>> materials;
};

Separation separate(Formula coefficient) {
    Graph& graph = *coefficient.graph;
    Separation parts;
    for (const Factor& factor : factors_of(graph, coefficient.id))
        (is_fixed_field(graph[factor.node]) ? parts.fixed : parts.rest).push_back(factor);
    std::ranges::sort(parts.fixed);
    if (fixed_condition_in(graph, product_of(graph, parts.rest).id))
        split_into_materials(coefficient, coefficient.number(1), parts.materials);
    return parts;
}

/// Those of the terms of a flux that hold a slope along its own axis.
std::vector<Formula> diffusivities_in(Formula flux, std::size_t axis) {
    Graph& graph = *flux.graph;
    std::vector<Formula> found;
    for (const auto& [coefficient, atom] :
         summands(graph, flux.id, &Node::has_derivative, std::not_fn(&Node::has_derivative))) {
        const Node& node = graph[atom];
        if (node.op == Op::derivative && node.index == axis && (node.uses & uses_species) != 0 &&
            (graph[coefficient.id].uses & (uses_position | uses_input)) != 0)
            found.push_back(coefficient);
    }
    return found;
}

bool needs_mean(const Problem& problem, NodeId formula, std::size_t axis, const std::vector<bool>& is_fine) {
    constexpr double gentle_ratio = 1.25;
    const Graph& graph = problem.graph;
    if ((graph[formula].uses & uses_input) == 0)
        return graph[formula].is_field && is_rough(problem, formula, axis, gentle_ratio, true);
    return std::ranges::any_of(graph.walk({formula}), [&](NodeId id) {
        return graph[id].op == Op::input ? is_fine[graph[id].index] : graph[id].op == Op::coordinate;
    });
}

}  // namespace

std::vector<bool> inputs_finer_than_grid(const Problem& problem) {
    std::vector<bool> is_fine;
    for (const Input& input : problem.inputs) {
        const auto is_finer = [&](std::size_t axis) {
            return input.samples.values->points().at(axis) > problem.grid.points.at(axis);
        };
        is_fine.push_back(input.samples.values ? is_finer(0) || is_finer(1) || is_finer(2) : input.is_known_as_fine);
    }
    return is_fine;
}

void find_layers(Problem& problem, const std::vector<bool>& is_fine) {
    Graph& graph = problem.graph;
    problem.segment_means.clear();
    const auto add = [&](const SegmentMean& mean) {
        if (std::ranges::count(problem.segment_means, mean) == 0) problem.segment_means.push_back(mean);
    };
    const auto look_at = [&](Formula coefficient, std::size_t axis, const Species& species) {
        const Separation parts = separate(coefficient);
        if (parts.materials.size() > most_materials)
            throw InputError(fmt::format(
                "the diffusivity of {} is over the limit of {} regions with formulas of their own; write it as "
                "a formula of position times one of the species",
                species.name, most_materials));
        const auto is_needed = [&](const auto& own) { return needs_mean(problem, own.first.id, axis, is_fine); };
        if (std::ranges::any_of(parts.materials, is_needed)) {
            for (const auto& material : parts.materials) add({material.first.id, axis, false, species.edge.is_fixed()});
        } else if (const NodeId fixed = product_of(graph, parts.fixed).id; needs_mean(problem, fixed, axis, is_fine)) {
            add({fixed, axis, true, species.edge.is_fixed()});
        }
    };
    std::vector<NodeId> rates;
    for (const Species& species : problem.own_species()) rates.push_back(species.written_rate);
    for (const RateTerms& transport : transports_of(problem, graph, rates)) {
        for (const FluxTerm& divergence : transport.divergences) {
            for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis) {
                for (const Formula coefficient : diffusivities_in(divergence.flux.at(axis), axis))
                    look_at(coefficient, axis, *divergence.walls);
            }
        }
    }
}

bool has_unresolved_layer(Problem& problem, const Species& species, NodeId rate) {
    constexpr double steep_ratio = 2;
    Graph& graph = problem.graph;
    if ((graph[rate].uses & uses_position) == 0 || derivative_order(graph, rate, species.value) != 2) return false;
    for (const FluxTerm& divergence : transport_of(problem, graph, rate, species).divergences) {
        for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis) {
            for (const Formula coefficient : diffusivities_in(divergence.flux.at(axis), axis)) {
                const NodeId fixed = product_of(graph, separate(coefficient).fixed).id;
                if (!graph[fixed].is_field || (graph[fixed].uses & uses_input) != 0 ||
                    !is_rough(problem, fixed, axis, steep_ratio, false))
                    continue;
                // Bounds overstate, so the layer must show in the resistance itself.
                if (hides_resistance(problem, fixed, axis)) return true;
            }
        }
    }
    return false;
}

std::vector<Material> materials_of(const Problem& problem, Formula coefficient, std::size_t axis, bool stops_at_edge) {
    Graph& graph = *coefficient.graph;
    const std::vector<SegmentMean>& means = problem.segment_means;
    if (means.empty()) return {};
    const Separation parts = separate(coefficient);
    std::vector<Material> found;
    for (const auto& [where, value] : parts.materials) {
        const auto mean = std::ranges::find(means, SegmentMean{where.id, axis, false, stops_at_edge});
        if (mean != means.end()) found.push_back({static_cast<std::size_t>(mean - means.begin()), value});
    }
    if (!found.empty() && found.size() == parts.materials.size()) return found;
    // A drift whose speed has the diffusivity as a factor meets the same resistance.
    found.clear();
    std::size_t most_factors = 0;
    for (std::size_t i = 0; i < means.size(); ++i) {
        if (!means[i].is_harmonic || means[i].axis != axis || means[i].stops_at_edge != stops_at_edge) continue;
        std::vector<Factor> own = factors_of(graph, means[i].formula), rest = parts.rest;
        std::ranges::sort(own);
        if (own.size() <= most_factors || !std::ranges::includes(parts.fixed, own)) continue;
        std::ranges::set_difference(parts.fixed, own, std::back_inserter(rest));
        most_factors = own.size();
        found = {{i, product_of(graph, rest)}};
    }
    return found;
}

}  // namespace dapple
