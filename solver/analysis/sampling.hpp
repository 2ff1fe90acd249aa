#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// A grid can miss a narrow source, or misplace a jump, and a finer one can miss it alike. This replaces each formula
/// of position that the grid samples badly by an input with its averages over the cells. Returns those formulas,
/// printed.
std::vector<std::string> average_badly_sampled(Problem& problem);

/// A formula of both position and time cannot be replaced so. These are the ones that have a feature between the
/// grid's points at some of the times up to `end`, printed.
std::vector<std::string> find_hidden_features(Problem problem, double end);

/// The same problem, with the random numbers in its initial values at their means.
Problem without_random_start(Problem problem);

}  // namespace dapple
