#pragma once

#include "solver/plan/passes/program_builder.hpp"

namespace dapple {

/// A first derivative of the highest mode of a series vanishes at the points, so d(c du) neither damps that mode nor
/// determines it. This gives the same formula with each such term as m d(du) + d((c - m) du), where `mean_of` gives m
/// from c. That changes only the highest mode.
NodeId reach_highest_modes(Graph& graph, const Grid& grid, NodeId formula,
                           const std::function<Formula(Formula)>& mean_of, NodeMap& done);

}  // namespace dapple
