#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

// Explicit diffusion limits the step to about h^2 / D. An exponential scheme lifts that limit by adding S lap(u) to its
// linear part and taking it from the explicit terms. That costs accuracy, so S is no larger than the step needs.

/// None if the species' explicit terms hold no even derivative of it.
std::optional<ExplicitDiffusion> find_explicit_diffusion(Problem& problem, const Species& species);

/// The least S that makes a step stable. `values` has the present constants.
double stabiliser_strength(const Problem& problem, const Graph& values, std::size_t species, double diffusivity,
                           double dt);

}  // namespace dapple
