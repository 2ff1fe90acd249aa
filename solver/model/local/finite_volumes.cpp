#include "solver/model/local/finite_volumes.hpp"

#include <algorithm>
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/scaled_divergence.hpp"
#include "solver/model/local/layers.hpp"
#include "solver/model/local/walls.hpp"

namespace dapple {
namespace {

bool differentiates_along(const Graph& graph, NodeId formula, std::size_t axis) {
    return std::ranges::any_of(graph.walk({formula}, &Node::has_derivative), [&](NodeId id) {
        return graph[id].op == Op::derivative && parsed_axis(graph[id]) == axis;
    });
}

}  // namespace

FiniteVolumes::FiniteVolumes(const Problem& problem, Graph& graph, bool is_regular)
    : Differences(problem, graph, is_regular),
      transports_(transports_of(problem, graph, problem.formulas(&Species::written_rate))) {}

Formula FiniteVolumes::capacity(const Species& species) const {
    return (cells_.is_cut() && species.edge.is_fixed() ? cells_.held_capacity({}) : cells_.volume({})) *
           cells_.radial_volume({});
}

// What enters joins the diffusion, and so shares a factor such as a porosity with it.
Formula FiniteVolumes::rate(NodeId terms, const Species& species) {
    const RateTerms transport = transport_of(problem_, graph_, terms, species);
    const auto entering = [&](const Species& walls, const FluxTerm* host) {
        Formula sum = cells_.number(0);
        for (std::size_t wall = 0; wall < wall_names.size(); ++wall) {
            if (transport.host(walls, wall == edge_of_shape ? std::nullopt : std::optional(wall / 2)) == host)
                sum = sum + prescribed_influx(walls, wall);
        }
        return sum / capacity(walls);
    };
    const bool lends_walls =
        std::ranges::any_of(transports_, [&](const RateTerms& other) { return other.host(species, {}) != nullptr; });
    Formula sum = lends_walls ? cells_.number(0) : entering(species, nullptr);
    for (const FluxTerm& divergence : transport.divergences) {
        Formula own = cells_.number(0);
        for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis)
            own = own + divergence_along(divergence.flux.at(axis).id, axis, axis == 0 && divergence.is_radial, {},
                                         {&species, divergence.walls});
        sum = sum + in_cell(divergence.factor.id) * (own + entering(*divergence.walls, &divergence));
    }
    for (const auto& [velocity, axis] : transport.drifts) sum = sum + drift(velocity, axis, species);
    return sum + in_cell(transport.rest.id);
}

// w(u) ddx(u) is the derivative of the integral of w, and only in that form does a shock move at the right speed. The
// integral starts at the cell's own value, and takes Gauss's rule with two points.
Formula FiniteVolumes::integrated_speed(Formula velocity, const Species& species, Formula low, Formula high) {
    const Formula own = in_cell(species.value);
    const auto integral = [&](Formula end) {
        const auto speed_at = [&](double share) {
            const Formula value = own + cells_.number(share) * (end - own);
            return substitute(velocity.id, [&](NodeId id) { return id == species.value ? value : in_cell(id); });
        };
        const double offset = 0.5 / std::sqrt(3.0);
        return (end - own) * average(speed_at(0.5 - offset), speed_at(0.5 + offset));
    };
    const auto extreme = [&](Op op) {
        return integral(low).call(op, integral(high)).call(op, integral(average(low, high)));
    };
    return choose(low.call(Op::less, high), extreme(Op::max), extreme(Op::min));
}

// In a cut cell it is the flux form less the species times the flow's divergence, so that nothing is lost along the
// edge.
Formula FiniteVolumes::drift(Formula velocity, std::size_t axis, const Species& species) {
    const bool is_held = is_held_at_edge(species.value);
    const auto seen_from = [&](int from, int side) {
        const Face face{{}, axis, side};
        if (problem_.numerics.method == Method::finite_difference)
            return seventh_order_value(species.value, species, face, from);
        if (from != side) return upwind_value(species.value, face);
        return across(face, is_held, upwind_value(species.value, {face.other(), axis, -side}),
                      [&](const Wall& wall) { return at_wall(species.value, wall); });
    };
    const Formula none = cells_.number(0), speed = in_cell(velocity.id);
    const auto flux = [&](int side) {
        return integrated_speed(velocity, species, seen_from(-1, side), seen_from(1, side));
    };
    const bool can_break = problem_.numerics.method == Method::finite_volume && !graph_[velocity.id].has_derivative() &&
                           contains(graph_, velocity.id, species.value);
    const Formula in_whole_cell = can_break
                                      ? per_spacing(axis) * (flux(1) - flux(-1))
                                      : speed * per_spacing(axis) *
                                            choose(speed.call(Op::greater, none), seen_from(1, 1) - seen_from(1, -1),
                                                   seen_from(-1, 1) - seen_from(-1, -1));
    if (is_held || !cells_.is_cut()) return in_whole_cell;
    Formula sum = none, wholeness = cells_.volume({});
    for (const int side : {-1, 1}) {
        const Face face{{}, axis, side};
        const Formula own = across(face, false, coefficient_on(velocity.id, face, false),
                                   [&](const Wall& wall) { return coefficient_at_wall(velocity.id, wall, false); });
        const Formula rise =
            choose(own.call(Op::greater, none), seen_from(1, side), seen_from(-1, side)) - in_cell(species.value);
        sum = sum + choose(cells_.aperture(face), cells_.number(side) * cells_.aperture(face) * own * rise, none);
        for (std::size_t other = 0; other < problem_.grid.dimensions; ++other)
            wholeness = wholeness * cells_.aperture({{}, other, side});
    }
    return choose(wholeness.call(Op::less, cells_.number(1)), sum * per_spacing(axis) / cells_.volume({}),
                  in_whole_cell);
}

Formula FiniteVolumes::operator_in_cell(NodeId id, const Offset& cell) {
    const Node node = graph_[id];
    if (node.op == Op::derivative && node.index >= wall_divergence)
        return whole_influx(problem_.species[graph_[node.argument()].index], node.index - wall_divergence) /
               (cells_.volume({}) * cells_.radial_volume({}));
    if (node.op == Op::lap || node.index == radial_divergence ||
        differentiates_along(graph_, node.argument(), node.index))
        return plain_divergence(id, cell);
    const Node inner = graph_[node.argument()];
    if (inner.op != Op::derivative || inner.index == radial_divergence || graph_[inner.argument()].has_derivative())
        return plain_slope(node.argument(), node.index, cell);
    // The two orders of a mixed derivative differ at walls.
    const auto in_order = [&](std::uint32_t outer, std::uint32_t first) {
        return slope_in(graph_.apply(Op::derivative, {inner.argument()}, first), outer, cell, false);
    };
    const auto [low, high] = std::minmax({node.index, inner.index});
    return average(in_order(low, high), in_order(high, low));
}

// The cells' values are not all those of their centres. At a held edge a cell whose centre lies outside has the edge's
// value, so it takes its neighbours' slope. Under a fast exchange a cut cell's value stands further in.
Formula FiniteVolumes::slope_near_edge(const Species& species, std::size_t axis, const Offset& cell) {
    const Formula own = slope_in(species.value, axis, cell, false), none = cells_.number(0);
    if (!cells_.is_cut() || is_exchanging_ || !species.edge.has_value()) return own;
    if (!species.edge.is_fixed()) {
        const auto moved = [&](const Offset& at) { return cells_.of_edge(GeometryField::Quantity::moved_depth, at); };
        return own + exchange(species, edge_of_shape, cell).drop *
                         mean_over_faces(species.value, axis, cell, false, [&](const Face& face) {
                             return (moved(face.high()) - moved(face.low())) * per_spacing(axis);
                         });
    }
    const auto has_centre = [&](const Offset& at) {
        Formula gaps = none;
        for (std::size_t along = 0; along < problem_.grid.dimensions; ++along)
            gaps = gaps + (cells_.gap({at, along, -1}) - cells_.number(0.5)).call(Op::abs) +
                   (cells_.gap({at, along, 1}) - cells_.number(0.5)).call(Op::abs);
        return gaps;
    };
    Formula sum = none, weights = none;
    for (std::size_t number = 0; number < 2 * problem_.grid.dimensions; ++number) {
        const Face face = face_at(number, cell);
        const Formula weight =
            choose(cells_.is_wall(face), none, choose(has_centre(face.other()), cells_.aperture(face), none));
        sum = sum + choose(weight, weight * slope_in(species.value, axis, face.other(), false), none),
        weights = weights + weight;
    }
    return choose(has_centre(cell), own, choose(weights, sum / weights, own));
}

// Between materials it is the flux that is smooth. So the slope of a species is its flux over the cell's diffusivity.
Formula FiniteVolumes::plain_slope(NodeId formula, std::size_t axis, const Offset& cell) {
    if (graph_[formula].op != Op::species) return slope_in(formula, axis, cell, false);
    const Species& species = problem_.species[graph_[formula].index];
    const Formula smooth = slope_near_edge(species, axis, cell);
    const Formula diffusivity = coefficient_of_slope(flux_of(transports_, species, axis), formula, axis);
    if ((graph_[diffusivity.id].uses & uses_input) == 0 &&
        materials_of(problem_, diffusivity, axis, species.edge.is_fixed()).empty())
        return smooth;
    const Owner owner{&species, &species};
    const Formula flux = mean_over_faces(formula, axis, cell, false, [&](const Face& face) {
        return slope_on(formula, face) *
               across(face, is_held_at_edge(formula), coefficient_on(diffusivity.id, face, true, owner),
                      [&](const Wall& wall) { return coefficient_at_wall(diffusivity.id, wall, true, owner); });
    });
    const Formula own = in_cell(diffusivity.id, cell);
    return choose(own, flux / own, smooth);
}

Formula FiniteVolumes::plain_divergence(NodeId id, const Offset& cell) {
    const Node node = graph_[id];
    const bool is_lap = node.op == Op::lap;
    Formula sum = cells_.number(0);
    for (std::uint32_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        if (is_lap || axis == parsed_axis(node))
            sum =
                sum + divergence_along(is_lap ? graph_.apply(Op::derivative, {node.argument()}, axis) : node.argument(),
                                       axis, is_lap ? axis == 0 : node.index == radial_divergence, cell, {});
    }
    if (!cells_.is_cut() || is_held_at_edge(id)) return sum;
    return sum + plain_flux_at_edge(node.argument(),
                                    is_lap ? std::nullopt : std::optional<std::size_t>(parsed_axis(node)), cell) /
                     cells_.volume(cell);
}

// Mirrored neighbours make a wall closed at any order.
Formula FiniteVolumes::eighth_order_curvature(NodeId formula, std::size_t axis, const Offset& cell) {
    constexpr std::array weights{8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
    const Formula own = in_cell(formula, cell);
    Formula sum = cells_.number(0);
    for (std::size_t i = weights.size(); i-- > 0;) {
        const int distance = static_cast<int>(i) + 1;
        const Formula low = in_cell(formula, Face{cell, axis, -distance}.other()),
                      high = in_cell(formula, Face{cell, axis, distance}.other());
        sum = sum +
              cells_.number(weights.at(i) / std::pow(problem_.grid.spacing(axis), 2)) * ((low - own) + (high - own));
    }
    return sum;
}

Formula FiniteVolumes::seventh_order_value(NodeId formula, const Species& moved, const Face& face, int from) {
    const Formula none = cells_.number(0), species{&graph_, moved.value};
    if (moved.is_nonnegative)
        formula = substitute(formula, [&](NodeId id) {
                      return id == moved.value ? none.call(Op::max, species) : Formula{&graph_, id};
                  }).id;
    constexpr std::array weights{4.0, -38.0, 214.0, 319.0, -101.0, 25.0, -3.0};  // from downwind to upwind
    const Offset middle = from < 0 ? face.low() : face.high();
    const Formula own = in_cell(formula, middle);
    Formula sum = cells_.number(0);
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const Offset cell = Face{middle, face.axis, from * (static_cast<int>(i) - 3)}.other();
        if (cell != middle) sum = sum + cells_.number(weights.at(i) / 420) * (in_cell(formula, cell) - own);
    }
    // No cell gives away more than three times what it holds, so a trace keeps its sign and cannot grow below 0.
    const auto limited = [&](Op outwards, Op inwards) {
        Formula base = cells_.number(0);
        for (const int side : {-1, 1})
            base = base.call(outwards, in_cell(formula, Face{middle, face.axis, side}.other()));
        return (own + sum).call(inwards, base).call(outwards, base + cells_.number(3) * (own - base));
    };
    const Formula value = choose(own.call(Op::less, none), limited(Op::max, Op::min), limited(Op::min, Op::max));
    return moved.is_nonnegative ? choose(in_cell(moved.value, middle).call(Op::greater, none), value, none) : value;
}

Formula FiniteVolumes::seventh_order_divergence(NodeId flux, const Species& moved, NodeId velocity, std::size_t axis) {
    Formula sum = cells_.number(0);
    for (const int side : {1, -1}) {
        const Face face{{}, axis, side};
        const Formula takes_high =
            (in_cell(velocity, face.low()) + in_cell(velocity, face.high())).call(Op::greater, cells_.number(0));
        sum = sum + cells_.number(side) * choose(cells_.is_wall(face), cells_.number(0),
                                                 choose(takes_high, seventh_order_value(flux, moved, face, 1),
                                                        seventh_order_value(flux, moved, face, -1)));
    }
    return sum * per_spacing(axis);
}

// A uniform diffusivity stays outside the differences.
Formula FiniteVolumes::divergence_along(NodeId flux, std::size_t axis, bool is_radial, const Offset& cell,
                                        const Owner& owner) {
    Formula uniform = cells_.number(0), rest = uniform;
    const std::vector<Summand> terms = terms_of(graph_, flux);
    for (const auto& [coefficient, atom] : terms) {
        const Node node = graph_[atom];
        const bool is_slope = node.op == Op::derivative && node.index == axis;
        const bool is_high_order = problem_.numerics.method == Method::finite_difference;
        const Formula velocity = is_high_order && owner.moved != nullptr && !node.has_derivative()
                                     ? coefficient * slope_by(graph_, atom, owner.moved->value)
                                     : cells_.number(0);
        if (!velocity.is(0) && !contains(graph_, velocity.id, owner.moved->value)) {
            uniform = uniform + seventh_order_divergence((coefficient * Formula{&graph_, atom}).id, *owner.moved,
                                                         velocity.id, axis);
        } else if (is_slope && is_high_order &&
                   (graph_[node.argument()].uses & (uses_derivative | uses_position | uses_input)) == 0) {
            uniform = uniform + coefficient * eighth_order_curvature(node.argument(), axis, cell);
        } else if (is_slope && terms.size() == 1) {
            uniform = coefficient * through_faces(atom, axis, is_radial, cell, owner);
        } else {
            rest = rest + coefficient * Formula{&graph_, atom};
        }
    }
    if (rest.is(0)) return uniform;
    return uniform + through_faces(uniform.is(0) ? flux : rest.id, axis, is_radial, cell, owner);
}

Formula FiniteVolumes::through_faces(NodeId flux, std::size_t axis, bool is_radial, const Offset& cell,
                                     const Owner& owner) {
    const bool is_held = is_held_at_edge(owner.walls != nullptr ? owner.walls->value : flux);
    Formula sum = cells_.number(0);
    for (const int side : {1, -1}) {
        const Face face{cell, axis, side};
        Formula through = across(face, is_held, flux_on(flux, face, owner),
                                 [&](const Wall& wall) { return flux_at_wall(flux, wall, owner); });
        if (!is_held) through = choose(cells_.aperture(face), cells_.aperture(face) * through, cells_.number(0));
        sum = sum + cells_.number(side) * (is_radial ? cells_.radial_area(face) * through : through);
    }
    const Formula room = (is_held ? cells_.held_capacity(cell) : cells_.volume(cell)) *
                         (is_radial ? cells_.radial_volume(cell) : cells_.number(1));
    return sum * per_spacing(axis) / room;
}

}  // namespace dapple
