#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// The same formula, with Op::neighbour around leaves wherever its operand is pointwise, and gone where it stays in the
/// cell. `done` is as for rewrite().
NodeId move_neighbours_to_leaves(Graph& graph, NodeId formula, NodeMap& done);

/// One formula in the cells whose neighbours in both lie inside the grid and are whole, and another elsewhere. The leaf
/// Op::regular keeps that reach, since a derivative of the formulas may read fewer cells.
Formula regular_or(Formula regular, Formula anywhere);

/// With Op::regular as that truth, and without the branches that it rules out.
std::vector<NodeId> for_cells(Graph& graph, std::vector<NodeId> roots, bool are_regular);

/// Every neighbour must be that of a leaf. Where the formulas hold Op::regular, cells far from all walls take a kernel
/// of their own.
PassId add_stencil_pass(Planning& planning, const FormulaPass& common, const std::vector<GraphResult>& results);

/// The formula inside the shape, and the other one outside.
Formula inside_shape(Planning& planning, Formula formula, Formula outside);

/// The volume of a cell, as a share of a whole one in a box.
Formula cell_weight(Planning& planning);

}  // namespace dapple
