#pragma once

#include "solver/runtime/engine.hpp"

// For messages that name a place.
namespace dapple {

using StateVisitor = std::function<void(const Index3& point, const std::vector<double>& species)>;

/// Reads the whole state to the host, a box at a time.
void each_state(const Problem& problem, const Plan& plan, Engine& engine, const StateVisitor& visit);

double coordinate_of(const Grid& grid, const Index3& point, std::size_t axis);
std::string describe_place(const Grid& grid, const Index3& point);

}  // namespace dapple
