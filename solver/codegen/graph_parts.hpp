#pragma once

#include <string>

#include "solver/plan/plan.hpp"

// What the kernels of a graph pass share, whatever their shape.
namespace dapple {

/// A mirror's value at `point`.
std::string mirror_value(const Graph& graph, const GraphPass& pass, NodeId mirror);

/// Transforms an array in place. `holder` is the arguments that say who holds its lines.
std::string transform_call(const Plan& plan, const GraphPass& pass, NodeId transform, std::size_t array,
                           std::string_view holder);

/// The source of a pass whose FFT plan has lanes.
std::string lane_graph_source(const Problem& problem, const Plan& plan, const GraphPass& pass);

}  // namespace dapple
