#pragma once

#include <string>

#include "solver/plan/plan.hpp"

// What the kernels of a flow pass share, whatever their shape.
namespace dapple {

/// A mirror's value at `point`.
std::string mirror_value(const Graph& graph, const FlowPass& pass, NodeId mirror);

/// Transforms an array in place. `holder` is the arguments that say who holds its lines.
std::string transform_call(const Plan& plan, const FlowPass& pass, NodeId transform, std::size_t array,
                           std::string_view holder);

/// The source of a pass whose route has lanes.
std::string lane_flow_source(const Problem& problem, const Plan& plan, const FlowPass& pass);

}  // namespace dapple
