#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// The values that time, a coordinate or an input takes in any run of the problem. Of another leaf nothing is known.
Interval range_of_leaf(const Problem& problem, const Node& leaf);

/// Of a formula at any place and time, with the species within these ranges, or with none at any value. It is 0 where
/// there is no bound.
double greatest_variation(const Problem& problem, const Graph& graph, NodeId formula,
                          std::span<const Interval> species = {});

}  // namespace dapple
