#include "solver/plan/passes/located_formulas.hpp"

#include "solver/model/local/cells.hpp"
#include "solver/plan/passes/stencils.hpp"

namespace dapple {
namespace {

Formula presence_of(Planning& planning, const Location& location) {
    const auto field = static_cast<std::uint32_t>(LocationFields(planning.problem).presence(location));
    return planning.formula(planning.plan.graph.leaf(Op::input, field));
}

}  // namespace

Formula where_it_lives(Planning& planning, const Species& species, Formula formula, Formula elsewhere) {
    if (!planning.problem.has_locations()) return inside_shape(planning, formula, elsewhere);
    return choose(presence_of(planning, species.location), formula, elsewhere);
}

Formula weight_in(Planning& planning, const Location& location) {
    if (location == Location{}) return cell_weight(planning);
    if (location.is_surface) return presence_of(planning, location);
    const Problem view = view_of_region(planning.problem, location.region);
    const Cells cells(view, planning.plan.graph, false);
    NodeMap done;
    return planning.formula(
        move_neighbours_to_leaves(planning.plan.graph, (cells.volume({}) * cells.radial_volume({})).id, done));
}

Formula without_mean(Planning& planning, const Species& species, Formula field) {
    const Formula weight = weight_in(planning, species.location);
    const Formula mean = (weight * field).call(Op::total) / weight.call(Op::total);
    return where_it_lives(planning, species, field - mean, field.number(0));
}

Formula as_seen_by(Planning& planning, const Species& species, Formula formula) {
    if (!species.location.is_surface) return formula;
    const LocationFields fields(planning.problem);
    NodeMap done;
    return planning.formula(rewrite(
        planning.plan.graph, formula.id, [](const Node& node) { return node.operands.empty() || !node.is_field; },
        [&](NodeId id) { return leaf_on_wall(fields, planning.formula(id), species.location.region).id; }, done));
}

Formula reaction_in_cell(Planning& planning, const Species& species, Formula pointwise_terms) {
    const Formula terms =
        species.location.is_surface ? split_at_surface(planning.problem, pointwise_terms).own : pointwise_terms;
    return where_it_lives(planning, species, as_seen_by(planning, species, terms), terms.number(0));
}

Formula leaf_on_wall(const LocationFields& fields, Formula leaf, std::size_t wall) {
    using enum MembraneField::Quantity;
    const Node node = (*leaf.graph)[leaf.id];
    if (node.op != Op::coordinate && node.op != Op::input) return leaf;
    const std::size_t field = fields.number_of({node.op == Op::input ? input : position, wall, node.index});
    return {leaf.graph, leaf.graph->leaf(Op::input, static_cast<std::uint32_t>(field))};
}

}  // namespace dapple
