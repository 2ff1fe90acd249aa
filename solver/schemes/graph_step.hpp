#pragma once

#include "solver/model/local/stages.hpp"
#include "solver/plan/plan.hpp"

namespace dapple {

/// One step of the problem's scheme as formulas, for a ProgramBuilder: the state after it, histories included. The
/// plan's cycle is a faster way to the same step. Under rkl2 it takes these stages.
///
/// It leaves out what a kernel decides point by point or launch by launch: the halving of a stiff reaction's substep,
/// the tapering of halos, and under rkl2 the seed of each substep.
Formulas step_formulas(Planning& planning, const Formulas& state, const StagePlan& stages = {});

}  // namespace dapple
