#pragma once

#include "solver/model/local/differences.hpp"

namespace dapple {

/// Turns formulas with derivatives into stencils: pointwise formulas of neighbours. A divergence is the sum of the
/// fluxes through a cell's faces, so it conserves what it moves. docs/shapes.md has the rules.
class FiniteVolumes final : public Differences {
public:
    /// `graph` holds the problem's nodes, and takes the new ones.
    FiniteVolumes(const Problem& problem, Graph& graph, bool is_regular) : Differences(problem, graph, is_regular) {}

    /// Terms of a species' rate, with what enters through its walls.
    Formula rate(NodeId terms, const Species& species);
    /// Of one cell, as a share of a whole one, and with any symmetry.
    [[nodiscard]] Formula capacity(const Species& species) const;

private:
    Formula operator_in_cell(NodeId id, const Offset& cell) override;
    Formula with_fluxes(NodeId terms, const Species& species, bool& has_influx);
    Formula drift(Formula velocity, std::size_t axis, const Species& species);
    Formula influx(const Species& species);

    // The owner is the species whose flux it is; null in a plain derivative.
    Formula divergence(NodeId id, const Offset& cell, const Species* owner);
    Formula divergence_along(NodeId flux, std::size_t axis, bool is_radial, const Offset& cell, const Species* owner);
    Formula eighth_order_curvature(NodeId formula, std::size_t axis, const Offset& cell);

    /// A flux between two states of its owner, as coefficient(term, owner's value) times the term's slopes.
    struct FluxParts {
        std::function<Formula(NodeId)> slopes;
        std::function<Formula(NodeId, bool, std::optional<Formula>)> coefficient;
        std::function<Formula(int)> owner_on_side;
    };
    Formula assemble_flux(NodeId flux, const Species* owner, const FluxParts& parts);
    Formula flux_on(NodeId flux, const Face& face, const Species* owner);
    Formula flux_at_wall(NodeId flux, const Wall& wall, const Species* owner);
};

}  // namespace dapple
