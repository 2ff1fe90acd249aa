#pragma once

#include "solver/sensitivity/step_adjoints.hpp"

namespace dapple {

/// Each implicit step is a move, and so is each act that solves for species.
std::unique_ptr<StepAdjoint> plan_implicit_adjoint(const AdjointPlanning& adjoint);

}  // namespace dapple
