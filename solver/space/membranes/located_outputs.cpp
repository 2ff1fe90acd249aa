#include "solver/space/membranes/located_outputs.hpp"

#include <algorithm>
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/observation.hpp"
#include "solver/plan/passes/program_builder.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/space/membranes/located_stencils.hpp"

namespace dapple {
namespace {

class LocatedOutputs {
public:
    LocatedOutputs(Planning& planning, bool keeps_stencils)
        : derived(planning),
          keeps_stencils_(keeps_stencils),
          planning_(planning),
          problem_(planning.problem),
          graph_(planning.plan.graph),
          stencils_(planning),
          none_(zero(graph_)) {}

    /// A field is `absent` outside its location.
    Formula observed(NodeId formula, double absent) {
        if (!graph_[formula].is_field) return pointwise(formula, {});
        Formula result = none_.number(absent);
        for (const Location& location : stencils_.covered_by(formula))
            result = choose(stencils_.presence(location), pointwise(formula, location), result);
        return result;
    }

    ProgramBuilder derived;

private:
    Formula kept(Formula stencil) {
        if (!keeps_stencils_ || graph_[stencil.id].operands.empty()) return stencil;
        const auto [entry, is_new] = kept_.try_emplace(stencil.id);
        if (is_new) entry->second = derived.keep(stencil).id;
        return planning_.formula(entry->second);
    }

    Formula pointwise(NodeId formula, const Location& location) {
        const auto is_atom = [](const Node& node) {
            return node.operands.empty() || is_reduction(node.op) ||
                   (node.has_derivative() && (node.uses & uses_reduction) == 0 && node.op != Op::choose &&
                    (is_operator(node.op) || node.op == Op::add || node.op == Op::subtract));
        };
        const auto of_atom = [&](NodeId id) {
            const Node node = graph_[id];
            if (is_reduction(node.op)) return reduced(node).id;
            if (node.op == Op::inside) return graph_.number(1);
            if (!node.is_field || (!location.is_surface && node.operands.empty())) return id;
            return kept(stencils_.value(id, location)).id;
        };
        return planning_.formula(rewrite(graph_, formula, is_atom, of_atom, pointwise_[location]));
    }

    Formula reduced(const Node& node) {
        const NodeId argument = node.operands[0];
        if (node.op == Op::at) return probed(node);
        if (node.op != Op::mean && node.op != Op::integral) {
            const double absent = node.op == Op::minimum ? INFINITY : node.op == Op::maximum ? -INFINITY : 0;
            return observed(argument, absent).call(node.op);
        }
        if (const Node own = graph_[argument];
            own.op == Op::derivative && own.index >= wall_divergence + edge_of_shape) {
            const Species& species = problem_.species[graph_[own.argument()].index];
            return kept(stencils_.influx(species, own.index - wall_divergence - edge_of_shape)).call(Op::integral);
        }
        Formula sum = none_, weights = none_;
        for (const Location& location : stencils_.covered_by(argument)) {
            const Formula weight = weight_in(planning_, location);
            sum = sum + choose(weight, weight * pointwise(argument, location), none_), weights = weights + weight;
        }
        return node.op == Op::mean ? sum.call(Op::mean) / weights.call(Op::mean) : sum.call(Op::integral);
    }

    // The fields are interpolated and the formula follows, so a step in the formula stays sharp.
    Formula probed(const Node& node) {
        const std::vector<Location> locations = stencils_.covered_by(node.operands[0]);
        Formulas position;
        for (std::size_t i = 1; i < node.operands.size(); ++i) position.push_back(pointwise(node.operands[i], {}));
        const auto is_atom = [](const Node& own) { return !own.is_field || describe(own.op).apply == nullptr; };
        const auto of_atom = [&](NodeId id) {
            const Node own = graph_[id];
            if (!own.is_field) return pointwise(id, {}).id;
            if (own.op == Op::coordinate) return position.at(own.index).id;
            Formula sum = none_, weights = none_;
            for (const Location& location : locations) {
                const auto [weight, value] = seen_from(position, id, location);
                const Formula counts = own.op == Op::recorded ? weight * value.call(Op::equal, value) : weight;
                sum = sum + choose(counts, counts * value, none_), weights = weights + counts;
            }
            return (sum.call(Op::mean) / weights.call(Op::mean)).id;
        };
        NodeMap done;
        return planning_.formula(rewrite(graph_, node.operands[0], is_atom, of_atom, done));
    }

    /// The weight of a cell or a vertex in the value of a field at a position, and what it makes of that value. Cells
    /// interpolate linearly. A vertex follows the field's gradient, since the others lie anywhere around it.
    std::pair<Formula, Formula> seen_from(const Formulas& position, NodeId field, const Location& location) {
        constexpr double reach_of_vertex = 1.5;
        const Grid& grid = problem_.box();
        const bool has_gradient = location.is_surface && graph_[field].op != Op::recorded;
        Formula weight = stencils_.presence(location).call(Op::not_equal, none_), value = pointwise(field, location);
        for (std::uint32_t axis = 0; axis < grid.dimensions; ++axis) {
            const Formula size = none_.number(grid.size.at(axis));
            Formula way = position[axis] - pointwise(graph_.leaf(Op::coordinate, axis), location);
            if (!grid.has_walls(axis)) way = way - size * (way / size + none_.number(0.5)).call(Op::floor);
            const Formula reach = none_.number(grid.spacing(axis) * (location.is_surface ? reach_of_vertex : 1));
            weight = weight * (none_.number(1) - way.call(Op::abs) / reach).call(Op::max, none_);
            if (has_gradient) value = value + way * pointwise(graph_.apply(Op::derivative, {field}, axis), location);
        }
        return {location.is_surface ? weight * weight * weight : weight, value};
    }

    bool keeps_stencils_;
    Planning& planning_;
    const Problem& problem_;
    Graph& graph_;
    LocatedStencils stencils_;
    Formula none_;
    std::map<Location, NodeMap> pointwise_;
    NodeMap kept_;
};

}  // namespace

Formula located_output(Planning& planning, NodeId formula) {
    return LocatedOutputs(planning, false).observed(formula, 0);
}

void plan_located_outputs(Planning& planning, Observation& observation) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    LocatedOutputs outputs(planning, true);
    take_formulas(
        problem, [&](NodeId formula) { return outputs.observed(formula, NAN).id; }, observation);
    for (const NamedFormula& field : problem.spectra)
        observation.spectra.push_back(outputs.observed(field.formula, 0).id);
    observation.are_spectra_values = true;
    observation.kind = graph.leaf(Op::input, static_cast<std::uint32_t>(GeometryFields(problem).kind()));
    observation.in_plan[graph.leaf(Op::inside)] = observation.kind;
    const LocationFields fields(problem);
    for (const Location& location : inhabited_locations(problem)) {
        const NodeId presence = graph.leaf(Op::input, static_cast<std::uint32_t>(fields.presence(location)));
        observation.in_plan[mark_of(graph, location)] = presence;
    }
    observation.derived = outputs.derived.plan();
}

}  // namespace dapple
