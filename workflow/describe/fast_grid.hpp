#pragma once

#include "solver/runtime/placement.hpp"

namespace dapple {

/// For a plan that goes through the library, the nearest point counts with which it would not.
std::optional<Grid> nearest_fused_grid(const Problem& problem, const Placement& placement);

}  // namespace dapple
