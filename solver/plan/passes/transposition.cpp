#include "solver/plan/passes/transposition.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>
#include "solver/formula/calculus.hpp"
#include "solver/model/local/cells.hpp"
#include "solver/model/membranes/vertex_list.hpp"
#include "solver/plan/passes/stencils.hpp"

namespace dapple {
namespace {

/// Operands first.
std::vector<NodeId> nodes_that_depend(const Graph& graph, const std::vector<NodeId>& roots, const Formulas& leaves) {
    std::unordered_set<NodeId> dependent;
    for (const Formula leaf : leaves) dependent.insert(leaf.id);
    std::vector<NodeId> nodes = graph.walk(roots);
    std::erase_if(nodes, [&](NodeId id) {
        if (std::ranges::any_of(graph[id].operands, [&](NodeId operand) { return dependent.contains(operand); }))
            dependent.insert(id);
        return !dependent.contains(id);
    });
    return nodes;
}

/// A cell hands its weight to the one that it has read. So a cell gets that of the cell as far away on its other side;
/// and beside a wall also that of the cell which has read its mirror image.
Formula gather_from_readers(const Grid& grid, Formula weight, const Offset& offset) {
    Graph& graph = *weight.graph;
    const auto beside = [&](NodeId formula, const NeighbourCode& code) {
        return Formula{&graph, graph.apply(Op::neighbour, {formula}, code.pack())};
    };
    if (link_of(grid, offset)) return beside(weight.id, {offset});
    const auto is_mirrored = [&](std::size_t axis, int distance) {
        Offset along{};
        along.at(axis) = distance;
        const Formula position = beside(graph.leaf(Op::coordinate, static_cast<std::uint32_t>(axis)), {along, true});
        const Formula boxes = (position - weight.number(grid.origin.at(axis))) / weight.number(grid.size.at(axis));
        return boxes.call(Op::floor).call(Op::mod, weight.number(2));
    };
    const Offset opposite{-offset[0], -offset[1], -offset[2]};
    std::vector<std::pair<Offset, Formula>> readers{{opposite, weight.number(1)}};
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const int distance = offset.at(axis);
        for (std::size_t i = distance != 0 && grid.has_walls(axis) ? readers.size() : 0; i-- > 0;) {
            auto [image, counts] = readers[i];
            image.at(axis) = distance;
            readers[i].second = counts * is_mirrored(axis, -distance).call(Op::logical_not);
            readers.emplace_back(image, counts * is_mirrored(axis, distance));
        }
    }
    Formula sum = weight.number(0);
    for (const auto& [reader, counts] : readers)
        sum = sum + choose(counts, beside(weight.id, {reader}), weight.number(0));
    return regular_or(beside(weight.id, {opposite}), sum);
}

/// Modes count with the norms of their waves, so a series and its sum are each other's transposes. A derivative on the
/// way changes its sign, as in an integration by parts.
Formula transpose_operator(const Grid& grid, const Node& node, Formula weight) {
    Graph& graph = *weight.graph;
    if (node.op == Op::total) return weight.call(Op::total);
    if (node.op == Op::neighbour) return gather_from_readers(grid, weight, NeighbourCode::unpack(node.index).offset);
    if (node.op == Op::mirror) {
        const Formula mirrored{&graph, graph.apply(Op::mirror, {weight.id}, node.index)};
        return std::popcount(node.index) % 2 == 0 ? mirrored : -mirrored;
    }
    if (node.op != Op::forward && node.op != Op::inverse) throw std::logic_error("this operation has no transpose");
    const OperatorCode code = OperatorCode::unpack(node.index);
    const Formula back{
        &graph, graph.apply(node.op == Op::forward ? Op::inverse : Op::forward, {weight.id},
                            OperatorCode::along(code.axis, derived(code.basis(), code.order), code.order).pack())};
    return code.order % 2 == 0 ? back : -back;
}

}  // namespace

Formulas tangent(const Formulas& formulas, const Formulas& leaves, const Formulas& directions) {
    Graph& graph = *formulas.at(0).graph;
    std::unordered_map<NodeId, Formula> slopes;
    for (std::size_t i = 0; i < directions.size(); ++i) slopes.emplace(leaves[i].id, directions[i]);
    const auto slope_of = [&](NodeId id) { return slopes.contains(id) ? slopes.at(id) : zero(graph); };
    for (const NodeId id : nodes_that_depend(graph, formulas.ids(), leaves)) {
        if (!slopes.contains(id)) slopes.emplace(id, differentiate_operation(graph, id, slope_of));
    }
    Formulas results;
    for (const Formula formula : formulas) results.push_back(slope_of(formula.id));
    return results;
}

Formulas transposed(const Grid& grid, const Formulas& formulas, const Formulas& leaves, const Formulas& weights) {
    Graph& graph = *formulas.at(0).graph;
    const Formula none = zero(graph);
    std::unordered_map<NodeId, Formula> gathered;
    const auto add = [&](NodeId id, Formula weight) {
        Formula& sum = gathered.try_emplace(id, none).first->second;
        sum = sum + weight;
    };
    NodeMap done;
    std::vector<NodeId> roots;
    for (std::size_t i = 0; i < formulas.size(); ++i)
        add(roots.emplace_back(move_neighbours_to_leaves(graph, formulas[i].id, done)), weights[i]);
    std::vector<NodeId> nodes = nodes_that_depend(graph, roots, leaves);
    const std::unordered_set<NodeId> dependent(nodes.begin(), nodes.end());
    std::ranges::reverse(nodes);
    for (const NodeId id : nodes) {
        const Node node = graph[id];
        const Formula weight = gathered.try_emplace(id, none).first->second;
        for (const NodeId operand : std::set(node.operands.begin(), node.operands.end())) {
            if (weight.is(0) || !dependent.contains(operand)) continue;
            if (describe(node.op).apply == nullptr && node.op != Op::recorded) {
                add(operand, transpose_operator(grid, node, weight));
                continue;
            }
            const Formula share =
                differentiate_operation(graph, id, [&](NodeId other) { return other == operand ? weight : none; });
            // A branch that is not taken has the weight 0, and may have no finite slope.
            const bool is_finite =
                node.op == Op::add || node.op == Op::subtract || node.op == Op::negate || node.op == Op::choose;
            add(operand, is_finite ? share : choose(weight, share, none));
        }
    }
    Formulas results;
    for (const Formula leaf : leaves) results.push_back(gathered.try_emplace(leaf.id, none).first->second);
    return results;
}

}  // namespace dapple
