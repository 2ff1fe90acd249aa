#include "solver/space/membranes/located_stencils.hpp"

#include <algorithm>
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/stencils.hpp"

namespace dapple {

LocatedStencils::LocatedStencils(Planning& planning, const Problem& problem, bool is_for_matrix)
    : planning_(planning),
      problem_(problem),
      graph_(planning.plan.graph),
      is_for_matrix_(is_for_matrix),
      fields_(problem_) {
    for (const Membrane& membrane : membranes_of(problem_))
        exchanges_.try_emplace(
            membrane.wall, problem_, graph_, fields_, membrane,
            [this](std::size_t number) -> FiniteVolumes& { return region(number).anywhere; }, is_for_matrix);
}

LocatedStencils::Region& LocatedStencils::region(std::size_t number) {
    return regions_.try_emplace(number, problem_, graph_, number).first->second;
}

SurfaceOperators& LocatedStencils::surface(std::size_t wall) {
    const auto at_wall = [this, wall](const Species& species) { return exchanges_.at(wall).at_wall(species); };
    return surfaces_.try_emplace(wall, problem_, graph_, fields_, wall, at_wall, is_for_matrix_).first->second;
}

Formula LocatedStencils::presence(const Location& location) {
    return planning_.formula(graph_.leaf(Op::input, static_cast<std::uint32_t>(fields_.presence(location))));
}

std::vector<Location> LocatedStencils::covered_by(NodeId formula) const {
    const std::optional<Location> own = location_of(problem_, graph_, formula);
    return own ? std::vector{*own} : whole_domain(problem_);
}

NodeId LocatedStencils::prepared(NodeId formula) {
    const auto is_atom = [](const Node& node) {
        return !node.is_field || node.op == Op::average || marked_location(node);
    };
    const auto replaced = [&](NodeId id) {
        const Node node = graph_[id];
        if (const std::optional<Location> marked = marked_location(node))
            return graph_.apply(Op::neighbour, {presence(*marked).id}, NeighbourCode{}.pack());
        if (!node.is_field) return id;
        return graph_.apply(node.index == average_as_integral ? Op::integral : Op::mean, node.operands);
    };
    return rewrite(graph_, formula, is_atom, replaced, prepared_);
}

Formula LocatedStencils::stencil(NodeId formula, const Location& location) {
    return location.is_surface ? surface(location.region).value(prepared(formula))
                               : region(location.region).anywhere.in_cell(prepared(formula));
}

Formula LocatedStencils::with_totals(Formula stencil) {
    const auto total = [&](NodeId id) {
        const Node node = graph_[id];
        Formula sum = zero(graph_), weights = sum;
        for (const Location& location : covered_by(node.argument())) {
            const Formula weight = weight_in(planning_, location);
            sum = sum + choose(weight, weight * value(node.argument(), location), sum.number(0));
            weights = weights + weight;
        }
        if (node.op == Op::integral) return (sum.call(Op::total) * sum.number(cell_measure(problem_.grid))).id;
        return (sum.call(Op::total) / weights.call(Op::total)).id;
    };
    const auto is_sum = [](const Node& node) { return node.op == Op::mean || node.op == Op::integral; };
    return planning_.formula(rewrite(graph_, stencil.id, is_sum, total, totals_));
}

// A coefficient without species may be that of any species.
Formula LocatedStencils::plain(NodeId formula) {
    const std::optional<Location> own = location_of(problem_, graph_, formula);
    Formula result = zero(graph_);
    for (const Location& location : own ? std::vector{*own} : inhabited_locations(problem_))
        result = choose(presence(location), value(formula, location), result);
    return result;
}

// What enters joins the diffusion, and so shares a factor such as a porosity with it.
Formula LocatedStencils::rate_in_volume(NodeId terms, const Species& species) {
    Region& own = region(species.location.region);
    const Species& in_view = own.view.species[graph_[species.value].index];
    const Formula none = zero(graph_), closed = own.anywhere.rate(terms, in_view);
    std::size_t& reach = planning_.plan.geometry_reach;
    reach = std::max(reach, reach_of_geometry(graph_, {closed.id}, GeometryFields(own.view)));
    Formula gain = none;
    for (auto& [wall, exchange] : exchanges_)
        gain = gain + (is_for_matrix_ ? exchange.linear_gain(species) : exchange.gain(species));
    const RateTerms transport = transport_of(own.view, graph_, terms, in_view);
    if (const FluxTerm* host = transport.host(in_view, {})) gain = own.anywhere.in_cell(host->factor.id) * gain;

    // Where no other volume has species, every regular cell is one of this.
    const std::vector<Location> inhabited = inhabited_locations(problem_);
    const Formula is_here = presence(species.location), regular = own.regular.rate(terms, in_view);
    return regular_or(inhabited.size() == 1 || inhabited[1].is_surface ? regular : choose(is_here, regular, none),
                      choose(is_here, closed + gain / weight_in(planning_, species.location), none));
}

// A reaction stops where one of its species is missing.
Formula LocatedStencils::rate_on_surface(NodeId terms, const Species& species) {
    const std::size_t wall = species.location.region;
    const Formula none = zero(graph_);
    Formula sum = surface(wall).rate(terms, species);
    for (const ChemicalReaction& reaction : problem_.reactions) {
        const auto own = std::ranges::find(reaction.yields, graph_[species.value].index, &Yield::species);
        if (own == reaction.yields.end() || species.is_algebraic) continue;
        Formula has_all = none.number(1);
        for (const auto& [number, is_surface] : locations_of_reaction(problem_, reaction)) {
            if (!is_surface && number != 0 && number != wall) has_all = has_all * exchanges_.at(wall).touches(number);
        }
        if (!has_all.is(1))
            sum =
                sum - choose(has_all, none, planning_.formula(own->amount) * stencil(reaction.rate, species.location));
    }
    return regular_or(none, choose(presence(species.location), sum, none));
}

Formula LocatedStencils::rate(NodeId terms, const Species& species) {
    terms = prepared(terms);
    return with_totals(species.location.is_surface ? rate_on_surface(terms, species) : rate_in_volume(terms, species));
}

Formula LocatedStencils::influx(const Species& species, std::size_t wall) {
    Formula sum = zero(graph_);
    for (auto& [number, exchange] : exchanges_) {
        const Formula area = presence({number, true});
        sum = sum + choose(area, area * exchange.influx(species, wall), sum.number(0));
    }
    return with_totals(sum);
}

}  // namespace dapple
