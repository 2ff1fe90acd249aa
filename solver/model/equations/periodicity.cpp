#include "solver/model/equations/periodicity.hpp"

#include <algorithm>
#include <cmath>

#include "solver/formula/calculus.hpp"
#include "solver/formula/evaluator.hpp"

namespace dapple {
namespace {

bool is_known_in_advance(const Node& node) { return (node.uses & ~(uses_parameter | uses_position | uses_time)) == 0; }

}  // namespace

bool PeriodicityFinder::is_periodic(NodeId formula) {
    const Graph& graph = problem_.graph;
    const auto passes_seam_on = [&](const Node& node) {
        if ((node.uses & uses_position) == 0 || is_known_in_advance(node)) return false;
        if (node.op == Op::derivative) return OperatorCode::unpack(node.index).axis != axis_;
        return describe(node.op).apply != nullptr && !can_jump(node.op);
    };
    const auto is_open = [&](const Node& node) { return passes_seam_on(node) && !found_.contains(graph.id_of(node)); };
    for (const NodeId id : graph.walk({formula}, is_open)) {
        if (found_.contains(id)) continue;
        const Node node = graph[id];
        found_[id] = passes_seam_on(node)
                         ? std::ranges::all_of(node.operands, [&](NodeId operand) { return found_.at(operand); })
                         : !node.is_field || !is_known_in_advance(node) || closes_smoothly(id);
    }
    return found_.at(formula);
}

/// One with corners of its own needs only to meet itself.
bool PeriodicityFinder::closes_smoothly(NodeId formula) {
    Graph& graph = problem_.graph;
    const NodeId position = graph.leaf(Op::coordinate, static_cast<std::uint32_t>(axis_));
    const std::vector<NodeId> nodes = graph.walk({formula}, [](const Node& node) { return node.is_field; });
    const auto holds = [&](const auto& is_such) {
        return std::ranges::any_of(nodes, [&](NodeId id) { return graph[id].is_field && is_such(graph[id].op); });
    };
    if (std::ranges::count(nodes, position) == 0 || holds(can_jump)) return true;
    if (!has_equal_ends(formula)) return false;
    if (holds([](Op op) { return op == Op::abs || op == Op::min || op == Op::max || op == Op::hypot; })) return true;
    const auto is_leaf = [&](NodeId id) { return describe(graph[id].op).apply == nullptr || !graph[id].is_field; };
    return has_equal_ends(differentiate(graph, formula, is_leaf, [&](NodeId id) {
                              return zero(graph).number(id == position ? 1 : 0);
                          }).id);
}

/// On some lines and at some times, spread by irrational strides.
bool PeriodicityFinder::has_equal_ends(NodeId formula) const {
    constexpr int lines = 16, points = 32;
    constexpr double tolerance = 1e-9;
    constexpr std::array strides{0.6180339887, 0.4142135624, 0.7320508076};
    const Grid& grid = problem_.grid;
    Evaluator evaluator(problem_.graph, {formula});
    double largest = 0, largest_gap = 0;
    for (int line = 0; line < lines; ++line) {
        const auto at = [&](double share) {
            return evaluator.evaluate([&](NodeId id) {
                const Node& leaf = problem_.graph[id];
                if (leaf.op == Op::time) return problem_.clock.start + std::ldexp(strides[0], line - lines / 2);
                const double across = std::fmod(0.5 + line * strides.at(leaf.index), 1);
                return grid.origin.at(leaf.index) + grid.size.at(leaf.index) * (leaf.index == axis_ ? share : across);
            })[0];
        };
        for (int point = 0; point < points; ++point)
            largest = std::fmax(largest, std::abs(at(std::fmod(point * strides[0], 1))));
        largest_gap = std::fmax(largest_gap, std::abs(at(1) - at(0)));
    }
    return std::isfinite(largest_gap) && largest_gap <= tolerance * largest;
}

}  // namespace dapple
