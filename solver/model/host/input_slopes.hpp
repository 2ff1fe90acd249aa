#pragma once

#include "solver/model/problem.hpp"

// An input may have any slope at a wall, so no series suits it. The host takes its derivatives between walls once, by
// differences of eighth order that become one-sided at the walls, and they are then inputs of their own.
namespace dapple {

/// The leaf for the derivative of an input along an axis with walls.
NodeId derive_input(Problem& problem, std::size_t input, std::size_t axis);

/// Gives the inputs of `from` to a problem of the same model, and computes those that it derives from them.
void take_input_samples(Problem& problem, const Problem& from);

}  // namespace dapple
