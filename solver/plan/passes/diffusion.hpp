#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// The species that a fused pass holds.
enum class Held {
    diffusing,
    all,
    reacting  ///< All, and it takes the reaction too.
};

/// Adds the pass that takes strang's linear step along an axis: fused where the line fits, else through the library.
/// Only a fused pass can react, and the plan must have its reaction by then.
PassId plan_diffusion(Planning& planning, std::size_t axis, Held held);

}  // namespace dapple
