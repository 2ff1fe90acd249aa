#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// A pure function of the problem and the device's limits.
Plan make_plan(const Problem& problem, const DeviceLimits& limits, const PlanOptions& options = {});

// Each scheme sets the plan's stepping scalars and its cycle.

/// Half a step of reaction, an exact linear step, half a step of reaction.
void plan_strang(Planning& planning);
/// Exponential time differencing with Runge-Kutta stages (Cox and Matthews 2002).
void plan_etdrk2(Planning& planning);
void plan_etdrk4(Planning& planning);
/// Runge-Kutta-Legendre stages on the stencils of a local method.
void plan_rkl2(Planning& planning);

/// The value, or 0 where it is below the species' cutoff.
Formula cut_off(Formula value, const Species& species);

/// Opens the boundary between two steps in each part of the cycle, and has these launches close the first of them.
void close_steps_with(Plan& plan, std::vector<Launch> closing);

}  // namespace dapple
