#pragma once

#include <set>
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

/// The terms of a rate, of which those with the same varying factors form a group if they hold a divergence. A drift
/// such as v*ddx(u) holds none by itself, and so counts only beside the diffusion that shares its factors.
///
/// A mixed derivative is the two halves of a symmetric tensor's flux if it stands beside a diffusion. It is plain if it
/// stands alone, or in a tensor that depends on slopes, and the rest of that tensor then is too.
struct GroupedTerms {
    std::vector<Summand> single;
    std::vector<ScaledDivergence> scaled;
    std::set<NodeId> plain;  ///< Atoms of single terms that are no flux.
};

GroupedTerms group_terms(Graph& graph, NodeId rate, NodeId species);

/// Of a parsed derivative.
inline std::uint32_t parsed_axis(const Node& node) { return node.index == radial_divergence ? 0 : node.index; }

/// A rate by the way that its terms meet the walls.
struct ReadTerms {
    std::vector<Summand> fluxes;  ///< Uniform coefficients times derivatives.
    std::vector<ScaledDivergence> scaled;
    std::vector<std::pair<Formula, std::size_t>> drifts;  ///< A field times the species' slope along an axis.
    Formula rest;
};

ReadTerms read_terms(Graph& graph, NodeId rate, NodeId species);

}  // namespace dapple
