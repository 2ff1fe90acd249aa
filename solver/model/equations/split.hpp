#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// rate = linear + remainder, where linear is the sum of the terms.
struct RateSplit {
    std::vector<LinearTerm> terms;
    NodeId linear = 0;
    NodeId remainder = 0;
};

/// What a split takes into the linear part.
enum class LinearTerms {
    derivatives,        ///< Operators, with constant coefficients.
    timed_derivatives,  ///< Their coefficients may also depend on time alone.
    all                 ///< Operators and plain species, with constant coefficients.
};

/// Distributes coefficients and operators over sums, to find the terms that only multiply the modes of species in the
/// basis of this one. The rate's derivatives must be resolved. Throws TermError.
RateSplit split_rate(Problem& problem, NodeId rate, const Species& species, LinearTerms taken);

/// A sum, as its terms with no operator and the others.
struct PointwiseSplit {
    Formula pointwise, spatial;
};
PointwiseSplit split_pointwise(Graph& graph, NodeId sum);

/// The first part of a split that strang cannot take, in words; none if it takes all.
std::optional<std::string> obstacle_to_strang(const Problem& problem, const RateSplit& split, std::size_t species);

/// Whether derivatives of the species itself make its finest modes grow, whatever the grid.
bool is_ill_posed(const Problem& problem, const RateSplit& split, std::size_t species);

/// The axes along which a formula differentiates a derivative of the species that it first multiplies by a field.
std::array<bool, 3> axes_of_variable_diffusion(const Graph& graph, NodeId formula, const Species& species);

}  // namespace dapple
