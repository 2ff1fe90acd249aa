#pragma once

#include "solver/model/local/stages.hpp"
#include "solver/plan/plan.hpp"

namespace dapple {

/// One step of the problem's scheme as formulas, for a ProgramBuilder: the state after it, histories included. The
/// plan's cycle is a faster way to the same step. Under rkl2 it takes these stages. An implicit step is no formula.
///
/// It leaves out what a kernel decides point by point or launch by launch: the halving of a stiff reaction's substep,
/// the tapering of halos, and under rkl2 the seed of each substep. Where strang weights its noise, it draws
/// with the counter of the next step.
Formulas step_formulas(Planning& planning, const Formulas& state, const StagePlan& stages = {});

// Its parts.

/// Half a step of the plan's reaction: 0 for the first, and 1 for the second.
Formulas reaction_formulas(Planning& planning, Formulas state, std::uint32_t half);
/// With the histories brought up to the end of the step. `middle` is the value of the leaf middle_share.
Formulas history_formulas(Planning& planning, const Formulas& state, Formula middle);

}  // namespace dapple
