#pragma once

#include "solver/formula/algebra.hpp"

namespace dapple {

/// The derivative of one operation from those of its operands. Comparisons, sign() and floor() count as flat, and the
/// operators of programs are linear. Throws std::logic_error for one that has no rule.
Formula differentiate_operation(Graph& graph, NodeId id, const std::function<Formula(NodeId)>& slope_of);

/// The chain rule. `known(id)` gives the derivative of each outermost node that `is_known` accepts, which must
/// include every node that is not pointwise.
Formula differentiate(Graph& graph, NodeId root, const std::function<bool(NodeId)>& is_known,
                      const std::function<Formula(NodeId)>& known);

/// Whether the value can jump where its operands are smooth.
bool can_jump(Op op);

enum class Parity { even, odd, neither };

/// How a formula behaves in a mirror. `of_leaf` answers for the fields that are not pointwise operations.
class ParityFinder {
public:
    ParityFinder(const Graph& graph, std::function<Parity(const Node&)> of_leaf)
        : graph_(graph), of_leaf_(std::move(of_leaf)) {}

    Parity operator()(NodeId root);

private:
    [[nodiscard]] Parity of_operation(const Node& node) const;

    const Graph& graph_;
    std::function<Parity(const Node&)> of_leaf_;
    std::unordered_map<NodeId, Parity> found_;
};

}  // namespace dapple
