#pragma once

#include "solver/formula/algebra.hpp"

namespace dapple {

/// Whether a formula is 0 for certain, with these values in place of some of its nodes.
bool vanishes_with(Graph& graph, NodeId root, NodeMap values);

/// The formula with those values, and without what they make 0.
NodeId substituted(Graph& graph, NodeId root, NodeMap values);

}  // namespace dapple
