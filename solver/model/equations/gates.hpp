#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// The derivative of a pointwise formula by one species.
Formula slope_by(Graph& graph, NodeId formula, NodeId species);

/// The species that have no derivative in their rate, which is a + b m in their own value m, as for the gates of
/// Hodgkin and Huxley. A step can take those exponentially (Rush and Larsen 1978). It leaves out the species that do
/// not gain:
/// - those in a sum that the reactions keep, as only an ordinary method keeps it to rounding;
/// - those whose b is known to be small against a given dt.
std::vector<std::size_t> find_gates(Problem& problem, const std::vector<NodeId>& rates);

/// Whether b follows other species by more than arithmetic, and so can be far larger than the rates of mass action.
bool is_voltage_gated(Graph& graph, NodeId rate, NodeId species);

}  // namespace dapple
