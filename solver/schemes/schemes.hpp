#pragma once

#include "solver/model/histories.hpp"
#include "solver/model/local/stages.hpp"
#include "solver/plan/passes/program_builder.hpp"

namespace dapple {

/// A pure function of the problem and the device's limits.
Plan make_plan(const Problem& problem, const DeviceLimits& limits, const PlanOptions& options = {});

// Each scheme sets the plan's stepping scalars and its cycle.

/// Half a step of reaction, an exact linear step, half a step of reaction.
void plan_strang(Planning& planning);
/// See exponential_step.hpp.
void plan_exponential(Planning& planning);
/// Runge-Kutta-Legendre stages on the stencils of a local method.
void plan_rkl2(Planning& planning);

/// Linear solves, which the host steers; it sets Plan::implicit, and leaves the cycle empty.
void plan_implicit(Planning& planning);
struct LinearSystem;
/// That of its solves, whose step is the first number of a launch.
LinearSystem implicit_system(Planning& planning);
/// What those add to the rate of a species, through a substep.
Formula discrete_noise(Planning& planning, const Species& species);

/// The values at the points that initial formulas or an event give to their species.
Formulas assigned_values(Planning& planning, const Assignments& new_values);

/// Gives an embedded estimate its fields, in which the program keeps the greatest error of each species so far.
void keep_greatest_errors(Planning& planning, ProgramBuilder& program, const Formulas& errors);

// Parts of their steps, as formulas of the state; see graph_step.hpp.

/// Under strang, after the step, where noise is not pointwise. Its amplitudes are taken at that row of the times.
Formulas add_weighted_noise(Planning& planning, Formulas values, std::uint32_t row);
/// What a stage takes at these values, and at that share of the step; 0 for a species that the stages do not move.
Formulas stage_rates(Planning& planning, const Formulas& start, const Formulas& values, Formula fraction);
Formulas rkl2_transport(Planning& planning, Formulas state, const StagePlan& plan);

/// With all that depends on time alone taken at a row of the step's times.
Formulas at_row(Planning& planning, const std::vector<NodeId>& formulas, std::uint32_t row);

/// The value, or 0 where it is below the species' cutoff.
Formula cut_off(Formula value, const Species& species);

std::vector<Launch> launches_of(const Plan& plan, ProgramId program);

/// Opens the boundary between two steps in each part of the cycle, and has these launches close the first of them.
void close_steps_with(Plan& plan, std::vector<Launch> closing);

}  // namespace dapple
