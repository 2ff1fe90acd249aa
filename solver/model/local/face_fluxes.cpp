// The flux through one face of a cell.
#include <algorithm>
#include "solver/formula/calculus.hpp"
#include "solver/model/equations/gates.hpp"
#include "solver/model/local/finite_volumes.hpp"
#include "solver/model/local/layers.hpp"

namespace dapple {
namespace {

/// A velocity from a stream function or a potential, by the chain rule. None unless it holds only first derivatives of
/// formulas of position and time that do not jump.
std::optional<Formula> exact_velocity(Graph& graph, NodeId formula) {
    if ((graph[formula].uses & (uses_species | uses_input | uses_random | uses_reduction)) != 0) return std::nullopt;
    for (const NodeId id : graph.walk({formula})) {
        const Node& node = graph[id];
        const bool is_first = node.op == Op::derivative && node.index < 3 && !graph[node.argument()].has_derivative();
        if (is_operator(node.op) ? !is_first : node.is_field && can_jump(node.op)) return std::nullopt;
    }
    const auto derive = [&](NodeId id) {
        const Node node = graph[id];
        const NodeId coordinate = graph.leaf(Op::coordinate, node.index);
        const auto is_known = [&](NodeId part) { return !graph[part].is_field || graph[part].operands.empty(); };
        return differentiate(graph, node.argument(), is_known,
                             [&](NodeId part) { return zero(graph).number(part == coordinate ? 1 : 0); })
            .id;
    };
    NodeMap done;
    return Formula{&graph,
                   rewrite(
                       graph, formula, [](const Node& node) { return node.op == Op::derivative; }, derive, done)};
}

}  // namespace

// The terms that carry the owner, and do not follow its own slope, take Godunov's flux between its values on both
// sides.
Formula FiniteVolumes::assemble_flux(NodeId flux, const Species* moved, const FluxParts& parts) {
    Formula sum = cells_.number(0);
    std::vector<std::tuple<NodeId, bool, Formula>> carried;
    bool is_linear = true;
    for (const auto& [coefficient, atom] :
         summands(graph_, flux, &Node::has_derivative, std::not_fn(&Node::has_derivative))) {
        const bool may_carry = moved != nullptr && contains(graph_, coefficient.id, moved->value);
        const Formula term = (may_carry ? exact_velocity(graph_, atom) : std::nullopt).value_or(Formula{&graph_, atom});
        const bool has_slope = graph_[term.id].has_derivative();
        const NodeId factor = (has_slope ? coefficient : coefficient * term).id;
        const Formula slopes = has_slope ? parts.slopes(atom) : cells_.number(1);
        if (moved == nullptr || !contains(graph_, factor, moved->value) ||
            (has_slope && contains(graph_, atom, moved->value))) {
            sum = sum + parts.coefficient(factor, has_slope, std::nullopt) * slopes;
            continue;
        }
        carried.emplace_back(factor, has_slope, slopes);
        is_linear = is_linear && !contains(graph_, slope_by(graph_, factor, moved->value).id, moved->value);
    }
    if (carried.empty()) return sum;
    const auto carrying = [&](Formula value) {
        Formula own = cells_.number(0);
        for (const auto& [factor, has_slope, slopes] : carried)
            own = own + parts.coefficient(factor, has_slope, value) * slopes;
        return own;
    };
    const Formula low = parts.owner_on_side(-1), high = parts.owner_on_side(1), from_low = carrying(low),
                  from_high = carrying(high);
    const auto extreme = [&](Op op) {
        const Formula of_ends = from_low.call(op, from_high);
        return is_linear ? of_ends : of_ends.call(op, carrying(average(low, high)));
    };
    return sum + (low.id == high.id ? from_low : choose(low.call(Op::less, high), extreme(Op::max), extreme(Op::min)));
}

Formula FiniteVolumes::through_layers(NodeId factor, const Face& face, bool is_held,
                                      const std::function<Formula(NodeId)>& smooth) {
    const std::vector<Material> materials = materials_of(problem_, {&graph_, factor}, face.axis, is_held);
    return materials.empty()
               ? smooth(factor)
               : of_materials(
                     materials, [&](std::size_t mean) { return cells_.segment_mean(face, mean); }, smooth);
}

Formula FiniteVolumes::of_materials(const std::vector<Material>& materials,
                                    const std::function<Formula(std::size_t)>& stored,
                                    const std::function<Formula(NodeId)>& smooth) const {
    if (problem_.segment_means[materials[0].mean].is_harmonic)
        return stored(materials[0].mean) * smooth(materials[0].rest.id);
    Formula resistance = cells_.number(0), is_open = cells_.number(1);
    for (const auto& [mean, rest] : materials) {
        const Formula share = stored(mean), own = smooth(rest.id);
        resistance = resistance + choose(own, share / own, cells_.number(0));
        is_open = is_open * choose(own, cells_.number(1), share.call(Op::logical_not));
    }
    return choose(is_open * resistance, cells_.number(1) / resistance, cells_.number(0));
}

// In a shape a velocity is its mean over the open part of the face, or a flow without divergence would have some.
Formula FiniteVolumes::over_opening(NodeId formula, const Face& face, bool is_cut,
                                    const std::function<Formula(const Cells::Shift&, bool)>& value) {
    const Formula none = cells_.number(0);
    if (!is_cut || (graph_[formula].uses & uses_position) == 0) return value({none, none, none}, false);
    const auto is_rough = [&](NodeId id) {
        return graph_[id].op == Op::input || (graph_[id].is_field && can_jump(graph_[id].op));
    };
    const std::vector<Cells::Shift> points =
        cells_.points_on(face, std::ranges::none_of(graph_.walk({formula}), is_rough));
    if (points.size() == 1) return value(points[0], false);
    Formula sum = none;
    for (const Cells::Shift& point : points) sum = sum + value(point, true);
    return choose(sum.call(Op::equal, sum), cells_.number(1 / static_cast<double>(points.size())) * sum,
                  none);  // x/abs(x)
}

// A diffusivity takes the arithmetic mean over the species, so that a front can enter where diffusion vanishes, and the
// harmonic mean over position, as resistances in series do. A velocity belongs to the face itself, but is taken just
// beside it where it may jump.
Formula FiniteVolumes::coefficient_on(NodeId factor, const Face& face, bool has_slope, const Owner& owner,
                                      std::optional<Formula> carried) {
    constexpr double beside = 1.0 / 64;
    const Offset low = face.low(), high = face.high();
    const bool is_held = owner.walls != nullptr && owner.walls->edge.is_fixed();
    const auto smooth = [&](NodeId formula) {
        return over_opening(formula, face, !has_slope && !is_held, [&](const Cells::Shift& shift, bool is_continuous) {
            const auto value = [&](int side, const Offset& state) {
                const double onwards = (is_continuous ? 0.5 : 0.5 + side * beside) * problem_.grid.spacing(face.axis);
                return substitute(formula, [&](NodeId id) {
                    const Node node = graph_[id];
                    if (carried && id == owner.moved->value) return *carried;
                    if (is_operator(node.op) || node.op == Op::species) return in_cell(id, state);
                    if (has_slope || node.op != Op::coordinate) return cells_.leaf(id, {side < 0 ? low : high});
                    return cells_.coordinate(node.index, low) +
                           (node.index == face.axis ? cells_.number(onwards) : shift.at(node.index));
                });
            };
            if (!has_slope && !carried) return average(value(-1, low), value(1, high));
            return harmonic_mean(average(value(-1, low), value(-1, high)), average(value(1, low), value(1, high)));
        });
    };
    return has_slope || carried ? through_layers(factor, face, is_held, smooth) : smooth(factor);
}

Formula FiniteVolumes::coefficient_at_wall(NodeId factor, const Wall& wall, bool has_slope, const Owner& owner,
                                           std::optional<Formula> carried) {
    const Face& face = wall.face;
    const bool is_held = owner.walls != nullptr && owner.walls->edge.is_fixed();
    const auto smooth = [&](NodeId formula) {
        const Formula there =
            over_opening(formula, face, !has_slope && !is_held && !wall.is_edge, [&](const Cells::Shift& shift, bool) {
                return substitute(formula, [&](NodeId id) {
                    const Node node = graph_[id];
                    if (carried && id == owner.moved->value) return *carried;
                    if (node.op == Op::species) return at_wall(id, wall);
                    if (has_slope || node.op != Op::coordinate) return in_cell(id, face.cell);
                    return in_cell(id, face.cell) +
                           (node.index == face.axis ? cells_.number(face.side * problem_.grid.spacing(face.axis) / 2)
                                                    : shift.at(node.index));
                });
            });
        return has_slope && !carried ? average(in_cell(formula, face.cell), there) : there;
    };
    return has_slope || carried ? through_layers(factor, face, is_held, smooth) : smooth(factor);
}

Formula FiniteVolumes::flux_on(NodeId flux, const Face& face, const Owner& owner) {
    const Offset low = face.low(), high = face.high();
    const auto slopes = [&](NodeId term) {
        return substitute(term, [&](NodeId id) {
            const Node node = graph_[id];
            if (node.op != Op::derivative || node.index == radial_divergence)
                return average(in_cell(id, low), in_cell(id, high));
            if (node.index == face.axis)
                return (in_cell(node.argument(), high) - in_cell(node.argument(), low)) * per_spacing(face.axis);
            return average(slope_in(node.argument(), node.index, low, true),
                           slope_in(node.argument(), node.index, high, true));
        });
    };
    const auto coefficient = [&](NodeId factor, bool has_slope, std::optional<Formula> carried) {
        return coefficient_on(factor, face, has_slope, owner, carried);
    };
    return assemble_flux(flux, owner.moved,
                         {slopes, coefficient, [&](int side) {
                              return upwind_value(owner.moved->value, {side < 0 ? low : high, face.axis, -side});
                          }});
}

Formula FiniteVolumes::flux_at_wall(NodeId flux, const Wall& wall, const Owner& owner) {
    const Face& face = wall.face;
    if (owner.walls != nullptr && !condition(*owner.walls, wall).is_fixed() &&
        condition(*owner.walls, wall).kind != BoundaryCondition::Kind::outflow)
        return cells_.number(0);
    const auto slopes = [&](NodeId term) {
        return substitute(term, [&](NodeId id) {
            const Node node = graph_[id];
            return node.op == Op::derivative && node.index == face.axis ? slope_at_wall(node.argument(), wall)
                                                                        : at_wall(id, wall);
        });
    };
    const auto coefficient = [&](NodeId factor, bool has_slope, std::optional<Formula> carried) {
        return coefficient_at_wall(factor, wall, has_slope, owner, carried);
    };
    return assemble_flux(flux, owner.moved, {slopes, coefficient, [&](int side) {
                                                 return side == face.side ? at_wall(owner.moved->value, wall)
                                                                          : in_cell(owner.moved->value, face.cell);
                                             }});
}

}  // namespace dapple
