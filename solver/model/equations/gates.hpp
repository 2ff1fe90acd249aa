#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// The derivative of a pointwise formula by one species.
Formula slope_by(Graph& graph, NodeId formula, NodeId species);

/// The species that have no derivative in their rate, which is a + b m in their own value m, as for the gates of
/// Hodgkin and Huxley. A step can take those exponentially (Rush and Larsen 1978). Under automatic steps, so can a
/// species that moves, if its b is the same at every point. It leaves out the species that do not gain:
/// - those in a sum that the reactions keep, as only an ordinary method keeps it to rounding;
/// - those whose b is known to be small against a given dt.
std::vector<std::size_t> find_gates(Problem& problem, const std::vector<NodeId>& rates);

/// The b of each gate in which it follows other species, so that no linear part can hold it.
std::vector<NodeId> varying_gate_slopes(Problem& problem, const std::vector<NodeId>& rates,
                                        const std::vector<std::size_t>& gates);

/// Whether such gates are worth the order that a split of the reaction loses: a given dt would be unstable for one at
/// the start, or there are as many as in a cell model.
bool needs_exponential_gates(const Problem& problem, const std::vector<NodeId>& slopes);

}  // namespace dapple
