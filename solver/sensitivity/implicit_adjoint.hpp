#pragma once

#include "solver/sensitivity/step_adjoints.hpp"

namespace dapple {

/// Each part of an implicit step is a move, and so is each act that solves for species.
Step count_implicit_moves(const Problem& problem, const Act& steps);

std::unique_ptr<StepAdjoint> plan_implicit_adjoint(const AdjointPlanning& adjoint);

}  // namespace dapple
