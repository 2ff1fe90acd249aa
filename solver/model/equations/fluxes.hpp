#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/problem.hpp"

// The fluxes in the rates, and the walls that they meet. The formulas here are as parsed.
namespace dapple {

/// factor * div(flux)
struct FluxTerm {
    Formula factor;
    const Species* walls;  ///< Whose conditions it meets.
    bool is_radial;        ///< Under a symmetry, ddx(f) is not.
    std::array<Formula, 3> flux;
};

/// A rate, as its divergences + its drifts + the rest.
struct RateTerms {
    std::vector<FluxTerm> divergences;
    std::vector<std::pair<Formula, std::size_t>> drifts;  ///< A field times the species' slope along an axis.
    Formula rest;

    /// The divergence whose factor an influx shares: the first that diffuses the species, along this axis if it can.
    /// Null if there is none with the walls of this species.
    [[nodiscard]] const FluxTerm* host(const Species& species, std::optional<std::size_t> axis) const;
    /// Of the drifts along an axis, over the factor of the first divergence.
    [[nodiscard]] Formula speed(std::size_t axis) const;
};

RateTerms transport_of(const Problem& problem, Graph& graph, NodeId rate, const Species& species);
/// One for each of these rates, which are those of the first species.
std::vector<RateTerms> transports_of(const Problem& problem, Graph& graph, const std::vector<NodeId>& rates);

/// The whole flux along an axis that meets the walls of a species, with the factor of its host taken out. For the edge
/// of a shape, that is the host of no particular axis.
Formula flux_of(const std::vector<RateTerms>& transports, const Species& species, std::size_t axis,
                bool is_at_edge = false);

/// The factor of a species' slope along an axis, where that stands bare in a flux.
Formula coefficient_of_slope(Formula flux, NodeId species, std::size_t axis);

/// A flux meets the walls of the species in whose rate it stands. But in u' = v, v' = lap(u) it is u that is held, and
/// the flux meets its walls. Null for a plain derivative, of a species that meets its walls in a flux of its own.
const Species* walls_of_term(const Problem& problem, const Species& species, NodeId term);

/// Throws TermError unless the domain has the wall that a call of influx() names.
void check_wall_exists(const Problem& problem, NodeId call);

}  // namespace dapple
