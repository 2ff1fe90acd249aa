#pragma once

#include "solver/formula/algebra.hpp"

// A porosity or a heat capacity multiplies or divides the transport terms of a rate, and must not change what a wall
// does to them. The formulas here are as parsed.
namespace dapple {

/// The terms of a rate, with the factors that are uniform in space distributed over its sums.
std::vector<Summand> terms_of(Graph& graph, NodeId rate);

/// Some terms of a rate, as factors * sum.
struct ScaledDivergence {
    std::vector<Factor> factors;  ///< They vary in space.
    Formula sum;
    std::vector<NodeId> atoms{};  ///< Of the terms that it stands for.
};

/// Groups the terms by their varying factors, and keeps the groups that hold a divergence. A drift such as v*ddx(u)
/// holds none by itself, and so counts only beside the diffusion that shares its factors.
std::vector<ScaledDivergence> find_scaled_divergences(Graph& graph, const std::vector<Summand>& terms, NodeId species);

/// A rate by the way that its terms meet the walls.
struct ReadTerms {
    std::vector<Summand> fluxes;  ///< Uniform coefficients times derivatives.
    std::vector<ScaledDivergence> scaled;
    std::vector<std::pair<Formula, std::size_t>> drifts;  ///< A field times the species' slope along an axis.
    Formula rest;
};

ReadTerms read_terms(Graph& graph, NodeId rate, NodeId species);

}  // namespace dapple
