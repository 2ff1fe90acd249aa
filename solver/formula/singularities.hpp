#pragma once

#include "solver/formula/graph.hpp"

namespace dapple {

/// Cancels the 0/0 in a product or quotient such as x/(1 - exp(-x)), which becomes 1/exprel(-x), so that it is
/// accurate at and near its limit. It knows differences of exponentials, log(1 + z), and functions such as sin and tanh
/// that pass through 0, whatever the scale and shift of their argument. Any other formula comes back as it is.
/// Whether two zeros coincide is decided with the present values of the parameters.
NodeId remove_singularity(Graph& graph, NodeId product);

}  // namespace dapple
