#pragma once

#include "solver/plan/padded_gains.hpp"
#include "solver/plan/plan.hpp"

namespace dapple {

/// Adds the pass that takes strang's linear step along an axis: fused where the line fits, else through the library.
/// Only a fused pass can react, and the plan must have its reaction by then.
PassId plan_diffusion(Planning& planning, std::size_t axis, bool reacts);

ModeGains diffusion_gains(const Problem& problem, const AxisDiffusion& diffusion, std::size_t species);

/// The gains as [diffusing species][place], where `modes` names the mode in each place.
std::vector<double> gain_table(const Problem& problem, const AxisDiffusion& diffusion, std::size_t transform_length,
                               const std::vector<std::size_t>& modes);

}  // namespace dapple
