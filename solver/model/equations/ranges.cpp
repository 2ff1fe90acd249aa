#include "solver/model/equations/ranges.hpp"

namespace dapple {

Interval range_of_leaf(const Problem& problem, const Node& leaf) {
    const Grid& grid = problem.box();
    switch (leaf.op) {
        case Op::coordinate: return {grid.origin.at(leaf.index), grid.origin.at(leaf.index) + grid.size.at(leaf.index)};
        case Op::input: return problem.inputs[leaf.index].range;
        case Op::time: return {problem.clock.start, INFINITY};
        default: return {};
    }
}

double greatest_variation(const Problem& problem, const Graph& graph, NodeId formula,
                          std::span<const Interval> species) {
    const Interval bounds = IntervalEvaluator(graph, {formula}).evaluate([&](NodeId id) {
        const Node& leaf = graph[id];
        return leaf.op == Op::species && !species.empty() ? species[leaf.index] : range_of_leaf(problem, leaf);
    })[0];
    return bounds.is_finite() ? bounds.width() : 0;
}

}  // namespace dapple
