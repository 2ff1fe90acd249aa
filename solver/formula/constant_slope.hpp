#pragma once

#include "solver/formula/algebra.hpp"

namespace dapple {

/// The derivative of a polynomial by a leaf, if all that varies cancels in it, as in u (1 - h) + u h. Else 0.
Formula constant_slope(Graph& graph, NodeId formula, NodeId leaf);

}  // namespace dapple
