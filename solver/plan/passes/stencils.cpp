#include "solver/plan/passes/stencils.hpp"

#include <algorithm>
#include "solver/model/local/cells.hpp"
#include "solver/plan/device_profile.hpp"

namespace dapple {
namespace {

// A work-item computes all its rows, also if it keeps only one, so the margin holds those.
void plan_cell_list(Plan& plan, const StencilPass& pass) {
    if (!plan.cell_list)
        plan.cell_list = {
            plan.add_subdomain_buffer("stored fields", (2 + field_size(plan.decomposition)) * sizeof(std::uint32_t))};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        std::size_t& margin = plan.cell_list->margin.at(axis);
        margin = std::max(margin, pass.reach.at(axis) + (axis == 1 ? pass.rows - 1 : 0));
    }
}

}  // namespace

Formula regular_or(Formula regular, Formula anywhere) {
    Graph& graph = *regular.graph;
    const auto [x, y, z] = reach_of(graph, {regular.id, anywhere.id});
    const NeighbourCode reach{{static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)}};
    return choose({&graph, graph.leaf(Op::regular, reach.pack())}, regular, anywhere);
}

std::vector<NodeId> for_cells(Graph& graph, std::vector<NodeId> roots, bool are_regular) {
    NodeMap done;
    for (const NodeId id : graph.walk(roots, &Node::is_field)) {
        const Node node = graph[id];
        Formulas x;
        for (const NodeId operand : node.is_field ? node.operands : std::vector<NodeId>{})
            x.push_back({&graph, done.at(operand)});
        done[id] = node.op == Op::regular                  ? graph.number(are_regular ? 1 : 0)
                   : x.empty() || x.ids() == node.operands ? id
                   : node.op == Op::choose                 ? choose(x[0], x[1], x[2]).id
                   : node.op == Op::add                    ? (x[0] + x[1]).id
                                                           : graph.apply(node.op, x.ids(), node.index);
    }
    for (NodeId& root : roots) root = done.at(root);
    return roots;
}

NodeId move_neighbours_to_leaves(Graph& graph, NodeId formula, NodeMap& done) {
    const auto is_neighbour = [](const Node& node) { return node.op == Op::neighbour; };
    const auto is_whole = [](const Node& node) {
        return !node.is_field || node.operands.empty() || (node.op >= Op::neighbour && node.op <= Op::staged);
    };
    const auto moved = [&](NodeId id) {
        const NeighbourCode code = NeighbourCode::unpack(graph[id].index);
        const NodeId operand = move_neighbours_to_leaves(graph, graph[id].operands[0], done);
        if (code.offset == Offset{}) return operand;
        const auto beside = [&](NodeId part) {
            const bool goes_on = code.goes_on && graph[part].op == Op::coordinate;
            return graph.apply(Op::neighbour, {part}, NeighbourCode{code.offset, goes_on}.pack());
        };
        if (std::ranges::any_of(graph.walk({operand}, std::not_fn(is_whole)), [&](NodeId part) {
                return is_neighbour(graph[part]) || graph[part].op == Op::regular;
            }))
            return beside(operand);
        NodeMap shifted;
        const auto leaf = [&](NodeId part) {
            return graph[part].is_field && graph[part].op <= Op::randn ? beside(part) : part;
        };
        return rewrite(graph, operand, is_whole, leaf, shifted);
    };
    return rewrite(graph, formula, is_neighbour, moved, done);
}

PassId add_stencil_pass(Planning& planning, const FormulaPass& common, const std::vector<GraphResult>& results) {
    Plan& plan = planning.plan;
    const Grid& grid = planning.problem.grid;
    const std::vector<NodeId> values = values_of(results), anywhere = for_cells(plan.graph, values, false);
    StencilPass pass{common, results};
    pass.takes_arguments = true;
    for (std::size_t i = 0; i < results.size(); ++i) pass.results[i].value = anywhere[i];
    pass.reach = reach_of(plan.graph, values);
    // Even with one formula for all cells, those away from the walls find their neighbours much faster.
    if (anywhere == values && (!pass.is_stepping || pass.reach == Index3{})) return plan.add_pass(std::move(pass));

    for (const NodeId id : plan.graph.walk(values)) {
        for (std::size_t axis = 0; axis < 3 && plan.graph[id].op == Op::regular; ++axis)
            pass.reach.at(axis) =
                std::max(pass.reach.at(axis),
                         static_cast<std::size_t>(NeighbourCode::unpack(plan.graph[id].index).offset.at(axis)));
    }
    pass.regular = for_cells(plan.graph, values, true);
    plan.geometry_reach =
        std::max(plan.geometry_reach, reach_of_geometry(plan.graph, anywhere, GeometryFields(planning.problem)));
    pass.run = planning.limits.prefers_serial && planning.limits.vector_bytes > 0 ? DeviceProfile::stencil_run : 1;
    if (pass.run > 1 || grid.dimensions == 1 ||
        volume(grid.points) <
            planning.options.least_stencil_rows_points.value_or(DeviceProfile::least_stencil_rows_points))
        return plan.add_pass(std::move(pass));
    if (plan.graph.walk(pass.regular).size() <= DeviceProfile::most_unrolled_stencil_nodes)
        pass.rows = DeviceProfile::stencil_rows;
    pass.uses_list = planning.problem.shape.has_value();
    if (pass.uses_list) plan_cell_list(plan, pass);
    return plan.add_pass(std::move(pass));
}

Formula inside_shape(Planning& planning, Formula formula, Formula outside) {
    if (!planning.problem.shape) return formula;
    const NodeId kind =
        planning.plan.graph.leaf(Op::input, static_cast<std::uint32_t>(GeometryFields(planning.problem).kind()));
    return choose(planning.formula(kind), formula, outside);
}

Formula cell_weight(Planning& planning) {
    Graph& graph = planning.plan.graph;
    const Cells cells(planning.problem, graph, false);
    NodeMap done;
    return planning.formula(move_neighbours_to_leaves(graph, (cells.volume({}) * cells.radial_volume({})).id, done));
}

}  // namespace dapple
