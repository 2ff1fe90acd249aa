#pragma once

#include "solver/runtime/engine.hpp"
#include "solver/stepping/window_judge.hpp"

namespace dapple {

/// Names the species, the term and the place that hold the steps down, and says what to try. It looks for the last two
/// in the engine's state, which is that of `time`.
std::string describe_hindrance(const Problem& given, const Plan& plan, Engine& engine, const Hindrance& hindrance,
                               double time, const StiffnessBounds& bounds);

}  // namespace dapple
