#include "solver/model/local/differences.hpp"

#include <algorithm>

namespace dapple {
namespace {

bool is_stencil_atom(const Node& node) { return !node.is_field || describe(node.op).apply == nullptr; }

}  // namespace

Formula Differences::substitute(NodeId formula, const std::function<Formula(NodeId)>& value) const {
    NodeMap done;
    return {&graph_, rewrite(
                         graph_, formula, is_stencil_atom,
                         [&](NodeId id) { return graph_[id].is_field ? value(id).id : id; }, done)};
}

Formula Differences::in_cell(NodeId formula, const Offset& cell) {
    const auto value = [&](NodeId id) {
        if (!graph_[id].is_field || graph_[id].op == Op::neighbour) return id;
        return (is_operator(graph_[id].op) ? operator_in_cell(id, cell) : cells_.leaf(id, {cell, true})).id;
    };
    return {&graph_, rewrite(graph_, formula, is_stencil_atom, value, in_cells_[{cell, is_exchanging_}])};
}

bool Differences::holds_species(NodeId formula, const std::function<bool(const Species&)>& is_wanted) const {
    return std::ranges::any_of(graph_.walk({formula}), [&](NodeId id) {
        return graph_[id].op == Op::species && is_wanted(problem_.species[graph_[id].index]);
    });
}

bool Differences::is_held_at_edge(NodeId formula) const {
    return cells_.is_cut() && holds_species(formula, [](const Species& species) { return species.edge.is_fixed(); });
}

bool Differences::is_held_on(NodeId formula, const Face& face) const {
    const Wall wall{face, false, cells_.number(0)};
    return holds_species(formula, [&](const Species& own) { return condition(own, wall).is_fixed(); });
}

Formula Differences::across(const Face& face, bool is_held, Formula inner,
                            const std::function<Formula(const Wall&)>& at_wall) const {
    const double spacing = problem_.grid.spacing(face.axis);
    if (const Formula is_wall = cells_.is_wall(face); !is_wall.is(0))
        inner = choose(is_wall, at_wall({face, false, cells_.number(spacing / 2)}), inner);
    if (!is_held) return inner;
    const Formula gap = cells_.gap(face);
    return choose(gap.call(Op::less, cells_.number(no_edge)), at_wall({face, true, gap * cells_.number(spacing)}),
                  inner);
}

Formula Differences::at_wall(NodeId formula, const Wall& wall) {
    const Face& face = wall.face;
    return substitute(formula, [&](NodeId id) {
        const Node node = graph_[id];
        // Under a fourth derivative, a held species has no curvature at its wall either.
        if (node.op == Op::lap &&
            holds_species(id, [&](const Species& own) { return condition(own, wall).is_fixed(); }))
            return cells_.number(0);
        const Formula own = in_cell(id, face.cell);
        if (node.op == Op::coordinate && node.index == face.axis) return own + cells_.number(face.side) * wall.distance;
        if (node.op == Op::input) {  // limited, so that a mask keeps its values
            const auto behind = [&](int cells) {
                return in_cell(id, Face{face.cell, face.axis, -cells * face.side}.other());
            };
            return own + wall.distance * per_spacing(face.axis) * harmonic_mean(own - behind(1), behind(1) - behind(2));
        }
        if (node.op != Op::species) return own;
        const BoundaryCondition& held = condition(problem_.species[node.index], wall);
        if (held.is_fixed()) return at_wall(held.value, wall);
        if (held.kind != BoundaryCondition::Kind::influx || wall.is_edge) return own;
        return own + cells_.number(face.side) * wall.distance * difference(id, face.opposite());
    });
}

Formula Differences::slope_at_wall(NodeId formula, const Wall& wall) {
    const Face& face = wall.face;
    const auto has_kind = [&](BoundaryCondition::Kind kind) {
        return holds_species(formula, [&](const Species& own) { return condition(own, wall).kind == kind; });
    };
    // A derivative along a held wall is not held at the same value.
    if (has_kind(BoundaryCondition::Kind::fixed) && graph_[formula].op != Op::derivative)
        return cells_.number(face.side) * (at_wall(formula, wall) - in_cell(formula, face.cell)) / wall.distance;
    const auto is_sloped = [&](const Species& own) {
        return condition(own, wall).kind == BoundaryCondition::Kind::no_flux && !is_level_at(own, face.axis);
    };
    const bool has_slope =
        has_kind(BoundaryCondition::Kind::influx) || (graph_[formula].uses & (uses_derivative | uses_input)) != 0 ||
        holds_species(formula, is_sloped) ||
        contains(graph_, formula, graph_.leaf(Op::coordinate, static_cast<std::uint32_t>(face.axis)));
    if (wall.is_edge && graph_[formula].op == Op::derivative) return difference(formula, face.opposite());
    if (!has_slope || wall.is_edge) return cells_.number(0);
    const Face first = face.opposite();
    if (problem_.grid.points.at(face.axis) < 3) return difference(formula, first);
    return cells_.number(2) * difference(formula, first) - difference(formula, {first.other(), first.axis, first.side});
}

Formula Differences::difference(NodeId formula, const Face& face) {
    const Formula slope = (in_cell(formula, face.high()) - in_cell(formula, face.low())) * per_spacing(face.axis);
    return is_held_at_edge(formula) ? slope : choose(cells_.aperture(face), slope, cells_.number(0));
}

Formula Differences::slope_on(NodeId formula, const Face& face) {
    return across(face, is_held_at_edge(formula), difference(formula, face),
                  [&](const Wall& wall) { return slope_at_wall(formula, wall); });
}

Formula Differences::slope_in(NodeId formula, std::size_t axis, const Offset& cell, bool is_one_sided) {
    return mean_over_faces(formula, axis, cell, is_one_sided, [&](const Face& face) {
        // The slope at a wall that has no say would only lengthen the stencil.
        const bool skips_wall = is_one_sided && !is_held_at_edge(formula) && !is_held_on(formula, face);
        return skips_wall ? difference(formula, face) : slope_on(formula, face);
    });
}

Formula Differences::mean_over_faces(NodeId formula, std::size_t axis, const Offset& cell, bool is_one_sided,
                                     const std::function<Formula(const Face&)>& value) {
    Formula sum = cells_.number(0), weights = sum;
    for (const int side : {-1, 1}) {
        const Face face{cell, axis, side};
        Formula weight = is_held_at_edge(formula) ? cells_.number(1) : cells_.aperture(face);
        if (is_one_sided && !is_held_on(formula, face)) weight = choose(cells_.is_wall(face), cells_.number(0), weight);
        sum = sum + (weight.is(1) ? value(face) : choose(weight, weight * value(face), cells_.number(0)));
        weights = weights + weight;
    }
    return weights.is(2) ? cells_.number(0.5) * sum : choose(weights, sum / weights, cells_.number(0));
}

Formula Differences::harmonic_mean(Formula a, Formula b) const {
    if (a.id == b.id) return a;
    const Formula none = cells_.number(0);
    const Formula agree =
        a.call(Op::min, b).call(Op::greater, none).call(Op::logical_or, a.call(Op::max, b).call(Op::less, none));
    return choose(agree, a * (cells_.number(2) * b / (a + b)), none);
}

Formula Differences::upwind_value(NodeId species, const Face& face) {
    const Formula slope =
        harmonic_mean(slope_on(species, {face.cell, face.axis, -1}), slope_on(species, {face.cell, face.axis, 1}));
    return in_cell(species, face.cell) + cells_.number(face.side * problem_.grid.spacing(face.axis) / 2) * slope;
}

}  // namespace dapple
