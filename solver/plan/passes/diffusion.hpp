#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Adds the pass that takes strang's linear step along an axis: fused where the line fits, else through the library.
/// Only a fused pass can react, and the plan must have its reaction by then.
PassId plan_diffusion(Planning& planning, std::size_t axis, bool reacts);

}  // namespace dapple
