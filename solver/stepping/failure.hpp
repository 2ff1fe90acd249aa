#pragma once

#include "solver/runtime/engine.hpp"
#include "solver/stepping/error_norm.hpp"

namespace dapple {

/// What is known where a run cannot go on.
struct Failure {
    Interval times;  ///< From the last finite state, which the engine holds, over the step that fails.
    std::vector<std::size_t> species;  ///< Those that failed first.
    Sizes sizes;                       ///< Where they are known.
    bool stays_finite = false;
    std::string when;  ///< In words.
};

/// Names the species that went first, the place, and the term if one left its domain.
std::string describe_failure(const Problem& problem, const Plan& plan, Engine& engine, const Failure& failure);

/// Of a species that has underflowed, and would have grown back by this time.
std::string describe_loss(const Problem& problem, std::size_t species, double time);

}  // namespace dapple
