#pragma once

#include "solver/model/equations/fluxes.hpp"
#include "solver/model/local/differences.hpp"
#include "solver/model/local/layers.hpp"

namespace dapple {

/// This index and the number of a wall make a derivative of a species the part of its divergence that crosses that
/// wall. Its integral is influx().
inline constexpr std::uint32_t wall_divergence = 1U << 12U;

/// Turns formulas with derivatives into stencils: pointwise formulas of neighbours. A divergence is the sum of the
/// fluxes through a cell's faces, so it conserves what it moves. docs/numerics.md has the rules.
class FiniteVolumes final : public Differences {
public:
    /// `graph` holds the problem's nodes, and takes the new ones.
    FiniteVolumes(const Problem& problem, Graph& graph, bool is_regular);

    /// Terms of a species' rate, with what enters through its walls.
    Formula rate(NodeId terms, const Species& species);
    /// Of one cell, as a share of a whole one, and with any symmetry.
    [[nodiscard]] Formula capacity(const Species& species) const;

private:
    /// The species that a flux moves, and the one whose walls it meets. A plain derivative has neither.
    struct Owner {
        const Species* moved;
        const Species* walls;
    };

    // finite_volumes.cpp: the terms of a rate, and plain derivatives.

    Formula operator_in_cell(NodeId id, const Offset& cell) override;
    Formula divergence_along(NodeId flux, std::size_t axis, bool is_radial, const Offset& cell, const Owner& owner);
    Formula through_faces(NodeId flux, std::size_t axis, bool is_radial, const Offset& cell, const Owner& owner);
    Formula plain_divergence(NodeId id, const Offset& cell);
    Formula slope_near_edge(const Species& species, std::size_t axis, const Offset& cell);
    Formula plain_slope(NodeId formula, std::size_t axis, const Offset& cell);
    Formula eighth_order_curvature(NodeId formula, std::size_t axis, const Offset& cell);
    /// On a face, from the seven cells around the one on the side `from`.
    Formula seventh_order_value(NodeId formula, const Species& moved, const Face& face, int from);
    Formula seventh_order_divergence(NodeId flux, const Species& moved, NodeId velocity, std::size_t axis);
    /// Godunov's flux of a drift whose speed follows its species, between its values on the two sides of a face.
    Formula integrated_speed(Formula velocity, const Species& species, Formula low, Formula high);
    Formula drift(Formula velocity, std::size_t axis, const Species& species);

    // face_fluxes.cpp

    /// A flux between two states of its owner, as coefficient(term, owner's value) times the term's slopes.
    struct FluxParts {
        std::function<Formula(NodeId)> slopes;
        std::function<Formula(NodeId, bool, std::optional<Formula>)> coefficient;
        std::function<Formula(int)> owner_on_side;
    };
    Formula assemble_flux(NodeId flux, const Species* moved, const FluxParts& parts);
    Formula flux_on(NodeId flux, const Face& face, const Owner& owner);
    Formula flux_at_wall(NodeId flux, const Wall& wall, const Owner& owner);
    /// `value` takes a shift along the face, and whether the formula is known not to jump there.
    Formula over_opening(NodeId formula, const Face& face, bool is_cut,
                         const std::function<Formula(const Cells::Shift&, bool)>& value);
    /// Of a term with a slope or without. With `carried`, the moved species has that value.
    Formula coefficient_on(NodeId factor, const Face& face, bool has_slope, const Owner& owner = {},
                           std::optional<Formula> carried = {});
    Formula coefficient_at_wall(NodeId factor, const Wall& wall, bool has_slope, const Owner& owner = {},
                                std::optional<Formula> carried = {});
    /// `smooth` gives the mean of a formula that has no layers.
    Formula through_layers(NodeId factor, const Face& face, bool is_held, const std::function<Formula(NodeId)>& smooth);
    /// With `stored(number)` as the value of each segment mean.
    Formula of_materials(const std::vector<Material>& materials, const std::function<Formula(std::size_t)>& stored,
                         const std::function<Formula(NodeId)>& smooth) const;

    // wall_exchange.cpp: walls by their numbers in wall_names.

    /// A species' flux at a wall, as conductivity * its slope along the outward normal + offset.
    struct NormalFlux {
        Formula conductivity;   ///< As parsed, but for the normal of an edge.
        Formula offset, speed;  ///< The speed is the slope of the offset by the species.
    };
    /// What enters per area, and the area over the volume of a whole cell.
    struct Exchange {
        Formula influx, area;
        Formula drop;  ///< From the centre to the point that the cell's value stands for, for each unit of moved depth.
    };
    class WallSystem;
    NormalFlux normal_flux(const Species& species, std::size_t wall, const Offset& cell);
    Formula outward_normal(std::size_t wall, std::size_t axis, const Offset& cell);
    Exchange exchange(const Species& species, std::size_t wall, const Offset& cell);
    [[nodiscard]] bool is_level_at(const Species& species, std::size_t axis) const override;

    // wall_influx.cpp

    /// Into the cell, over the volume of a whole one.
    Formula prescribed_influx(const Species& species, std::size_t wall);
    /// The same of all that crosses the wall.
    Formula whole_influx(const Species& species, std::size_t wall);
    Formula influx_at_held_edge(const Species& species);
    /// What a plain derivative of a flux along an axis gains at the edge, or a Laplacian if there is no axis.
    Formula plain_flux_at_edge(NodeId argument, std::optional<std::size_t> axis, const Offset& cell);

    [[nodiscard]] std::size_t number_of(const Species& species) const { return graph_[species.value].index; }

    std::vector<RateTerms> transports_;                                           ///< By species.
    std::map<std::tuple<std::size_t, std::size_t, Offset>, Exchange> exchanges_;  ///< By species, wall and cell.
};

}  // namespace dapple
