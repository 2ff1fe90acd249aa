#pragma once

#include "solver/model/local/cells.hpp"

// The parts of a stencil that no step changes. Every neighbour in its formulas must be that of a leaf.
namespace dapple {

/// Says which formulas hold only numbers, parameters, coordinates and the first `given_fields` stored fields.
class FixedFormulas {
public:
    FixedFormulas(const Graph& graph, std::size_t given_fields) : graph_(graph), given_fields_(given_fields) {}

    bool operator()(NodeId formula) { return find(formula).is_fixed; }
    /// Of a fixed formula, if all that it reads belongs to one cell.
    std::optional<Offset> only_cell(NodeId formula);

private:
    struct Reading {
        bool is_fixed = true, is_of_one_cell = true;
        std::array<std::optional<int>, 3> cell{};  ///< A coordinate says nothing of the other axes.
    };

    const Reading& find(NodeId formula);
    [[nodiscard]] Reading of_leaf(const Node& node) const;

    const Graph& graph_;
    std::size_t given_fields_;
    std::unordered_map<NodeId, Reading> readings_;
};

/// With each largest part that is linear in the species of other cells as a sum of fixed weights times the differences
/// from the cell's own values. So a uniform state still has no flux, to the last bit.
NodeId as_weighted_sums(Graph& graph, FixedFormulas& fixed, NodeId stencil);

}  // namespace dapple
