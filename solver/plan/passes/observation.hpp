#pragma once

#include <functional>
#include "solver/plan/plan.hpp"

namespace dapple {

/// Enters the species and the outputs, each as `pointwise` makes it.
void take_formulas(const Problem& problem, const std::function<NodeId(NodeId)>& pointwise, Observation& observation);

/// Plans how the fields that have been entered are read and reduced.
void plan_readout(Planning& planning, Observation& observation);

/// Whether tips or regions are measured; see kernels/output/marks.cl.
bool has_marks(const Problem& problem, const Graph& graph, const Observation& observation);
/// What a plane across the last axis takes in kernels/output/regions.cl. In 1D that is the whole grid.
std::size_t region_plane_bytes(const Grid& grid);

}  // namespace dapple
