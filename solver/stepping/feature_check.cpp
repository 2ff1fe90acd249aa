#include "solver/stepping/feature_check.hpp"

#include <algorithm>
#include <set>
#include "solver/formula/calculus.hpp"
#include "solver/model/equations/ranges.hpp"
#include "solver/model/histories.hpp"
#include "solver/stepping/switch_finder.hpp"

namespace dapple {
namespace {

/// Of a term's greatest variation. A feature below it is no feature.
constexpr double negligible_feature = 1e-9;

bool is_forcing(const Node& node) { return (node.uses & ~(uses_parameter | uses_position | uses_input)) == uses_time; }

/// The nodes that are polynomials of low degree in what `moving` names. Those have no narrow feature.
std::set<NodeId> polynomials_in(const Graph& graph, NodeId root, unsigned moving) {
    constexpr double highest_power = 4;
    std::set<NodeId> found;
    for (const NodeId id : graph.walk({root})) {
        const Node& node = graph[id];
        if ((node.uses & moving) == 0 || node.operands.empty()) {
            found.insert(id);
            continue;
        }
        const Node& last = graph[node.operands.back()];
        const bool keeps_polynomial =
            (node.op >= Op::negate && node.op <= Op::multiply) ||
            (node.op == Op::divide && (last.uses & moving) == 0) ||
            (node.op == Op::pow && last.is_constant() && Interval{0, highest_power}.holds(last.value) &&
             last.value == std::floor(last.value));
        if (keeps_polynomial && std::ranges::all_of(node.operands, [&](NodeId own) { return found.contains(own); }))
            found.insert(id);
    }
    return found;
}

/// Multiplies out sums, and drops the factors without time, so that each pulse is measured against itself.
std::set<NodeId> timed_terms(Graph& graph, NodeId root) {
    constexpr std::size_t most_products = 64;
    const auto is_timed = [](const Node& node) { return (node.uses & uses_time) != 0; };
    std::map<NodeId, std::set<NodeId>> terms;
    for (const NodeId id : graph.walk({root}, is_timed)) {
        const Node node = graph[id];
        std::set<NodeId>& own = terms[id];
        const auto add_products = [&](const std::set<NodeId>& left, const std::set<NodeId>& right) {
            for (const NodeId a : left) {
                for (const NodeId b : right) own.insert((Formula{&graph, a} * Formula{&graph, b}).id);
            }
        };
        const auto of = [&](std::size_t operand) -> const std::set<NodeId>& {
            return terms.at(node.operands[operand]);
        };
        if (!is_timed(node)) {
            if (!node.is_zero()) own = {graph.number(1)};
        } else if (node.op >= Op::negate && node.op <= Op::subtract) {
            for (const NodeId operand : node.operands) own.insert(terms.at(operand).begin(), terms.at(operand).end());
        } else if (node.op == Op::multiply &&
                   of(0).size() * of(1).size() <= std::max({most_products, of(0).size(), of(1).size()})) {
            add_products(of(0), of(1));
        } else if (node.op == Op::divide && !is_timed(graph[node.operands[1]])) {
            own = of(0);
        } else if (node.op == Op::choose) {
            const NodeId fails = graph.apply(Op::logical_not, {node.operands[0]});
            add_products({graph.apply(Op::logical_not, {fails})}, of(1));
            add_products({fails}, of(2));
        } else {
            own = {id};
        }
    }
    return terms.at(root);
}

// A moving quantity has two leaves, past those of the inputs: its value in the middle of a step, and its change in it.
constexpr std::uint32_t first_moving_leaf = 1U << 20U;

FeatureSearch::Steps controlled_steps(double start, double length, Step count, double share_of_elapsed) {
    // A step misplaces a jump by up to an eighth of its length, without any sign.
    constexpr double resolved_share = 0.1, corner_share = 0.004, jump_gap = 256, longest_with_a_jump = 1.0 / 1024;
    return {start, length, count, {}, resolved_share, corner_share, jump_gap, share_of_elapsed <= longest_with_a_jump};
}

}  // namespace

FeatureCheck::FeatureCheck(const Problem& problem) : problem_(problem), graph_(problem.graph) {
    const auto holds_forcing = [](const Node& node) { return (node.uses & uses_time) != 0 && !is_forcing(node); };
    for (const NodeId id : graph_.walk(stepping_formulas(problem), holds_forcing)) {
        if (is_forcing(graph_[id])) add_forcing(id);
    }
    if (problem.step_control == StepControl::none) return;
    for (const History& history : problem.histories) add_crossed(watched_formula(graph_, history), true);
    for (const Species& species : problem.own_species()) add_crossed(species.remainder, false);
}

void FeatureCheck::add_forcing(NodeId formula) {
    for (const NodeId term : timed_terms(graph_, formula)) {
        if (polynomials_in(graph_, term, uses_time).contains(term)) continue;
        forcing_.push_back({term < problem_.graph.size() ? term : formula,
                            {graph_, term, negligible_feature * greatest_variation(problem_, graph_, term)}});
    }
}

// Its terms are the outermost functions of species.
void FeatureCheck::add_crossed(NodeId formula, bool is_in_history) {
    const std::set<NodeId> polynomials = polynomials_in(graph_, formula, uses_species);
    const auto is_open = [&](const Node& node) {
        return !polynomials.contains(graph_.id_of(node)) && (node.has_derivative() || node.op <= Op::multiply);
    };
    for (const NodeId id : is_in_history ? std::vector<NodeId>{} : graph_.walk({formula})) {
        if (!can_jump(graph_[id].op) || (graph_[id].uses & ~uses_parameter) != uses_species) continue;
        Jump& jump = jumps_.emplace_back(Jump{id < problem_.graph.size() ? id : formula, {graph_, {id}}});
        for (const NodeId leaf : graph_.walk({id})) {
            if (graph_[leaf].op == Op::species) jump.species.push_back(graph_[leaf].index);
        }
    }
    const Formula share = Formula{&graph_, graph_.leaf(Op::time)} - zero(graph_).number(0.5);
    for (const NodeId id : graph_.walk({formula}, is_open)) {
        if (polynomials.contains(id) || is_open(graph_[id])) continue;
        std::vector<std::size_t> species;
        const auto moved = [&](NodeId leaf) {
            const std::size_t number =
                graph_[leaf].op == Op::time ? problem_.species.size() : species.emplace_back(graph_[leaf].index);
            const auto part = [&](std::uint32_t which) {
                return Formula{&graph_, graph_.leaf(Op::input, first_moving_leaf +
                                                                   2 * static_cast<std::uint32_t>(number) + which)};
            };
            return (part(0) + part(1) * share).id;
        };
        NodeMap done;
        const NodeId term = rewrite(
            graph_, id, [](const Node& node) { return node.op == Op::species || node.op == Op::time; }, moved, done);
        crossed_.push_back({id < problem_.graph.size() ? id : formula,
                            {graph_, term, negligible_feature * greatest_variation(problem_, graph_, id)},
                            std::move(species),
                            (graph_[id].uses & uses_time) != 0,
                            is_in_history});
    }
}

// An input is searched by its values, since bounds on a picture cannot tell where in it a patch lies.
FeatureSearch::Levels FeatureCheck::fixed_levels(const Node& leaf) const {
    constexpr Step input_levels = 257;
    const Grid& grid = problem_.box();
    if (leaf.op == Op::coordinate)
        return {grid.first_point(leaf.index), grid.spacing(leaf.index), static_cast<Step>(grid.points.at(leaf.index))};
    if (leaf.op != Op::input) return {};
    const Interval& range = problem_.inputs[leaf.index].range;
    return {range.low, range.width() / (input_levels - 1), input_levels};
}

std::optional<FeatureCheck::Feature> FeatureCheck::first_in_forcing(double start, double length, Step count,
                                                                    const Interval& times, bool is_given) {
    constexpr double seen_share = 0.25;
    FeatureSearch::Steps steps = is_given
                                     ? FeatureSearch::Steps{start, length, count, {}, seen_share, seen_share}
                                     : controlled_steps(start, length, count, length / (start - problem_.clock.start));
    steps.times = times;
    std::optional<Feature> first;
    for (Term& term : forcing_) {
        while (steps.count > 0) {
            const std::optional<Step> step =
                term.search.find(steps, [this](const Node& leaf) { return fixed_levels(leaf); });
            if (!step) break;
            first = {steps.count = *step, term.written};
        }
    }
    return first;
}

std::optional<NodeId> FeatureCheck::crossed_term(const Interval& times, double length,
                                                 const std::vector<Passage>& passages) {
    // The search takes the fastest change to happen at the feature, so without this limit a pole beside the values
    // could stop the run.
    constexpr double finest_share = 4e-4, most_levels = 1e5;
    const double elapsed = times.low - problem_.clock.start;
    const Passage of_time{{times.low, times.high}, length, elapsed};
    const auto levels_of = [&](const Node& leaf) -> FeatureSearch::Levels {
        if (leaf.op != Op::input || leaf.index < first_moving_leaf) return fixed_levels(leaf);
        const std::size_t number = (leaf.index - first_moving_leaf) / 2;
        const Passage& own = number < passages.size() ? passages[number] : of_time;
        if (leaf.index % 2 == 1) return {-own.change, 2 * own.change, 2};
        const double width = std::max(0.0, 2 * own.values.half_width() - own.change);
        const double gaps = width > 0 ? std::ceil(std::min(2 * width / own.change, most_levels)) : 0;
        return {own.values.low + own.change / 2, width / std::max(gaps, 1.0), static_cast<Step>(gaps) + 1};
    };
    const auto is_fast = [&](const Passage& own) { return own.change > finest_share * own.range; };
    const auto is_uniform = [&](std::size_t s) { return passages[s].is_uniform; };
    // A jump may fall between the stages of a step and of its halves, and then costs a part of that step unseen.
    const double share_at_jump = std::clamp(0.4 * problem_.tolerance, 1e-6, finest_share);
    for (Jump& jump : jumps_) {
        const auto is_coarse = [&](std::size_t s) { return passages[s].change > share_at_jump * passages[s].range; };
        if (!std::ranges::all_of(jump.species, is_uniform) || std::ranges::none_of(jump.species, is_coarse)) continue;
        jump.bounds.evaluate([&](NodeId leaf) {
            const Bounds& values = passages[graph_[leaf].index].values;
            return Interval{values.low, values.high};
        });
        if (jump.bounds.may_jump()) return jump.written;
    }
    for (Term& term : crossed_) {
        if (!term.is_in_history && !std::ranges::all_of(term.species, is_uniform)) continue;
        if (!(term.is_timed && is_fast(of_time)) &&
            std::ranges::none_of(term.species, [&](std::size_t s) { return is_fast(passages[s]); }))
            continue;
        if (term.search.find(controlled_steps(0, 1, 1, length / elapsed), levels_of)) return term.written;
    }
    return std::nullopt;
}

}  // namespace dapple
