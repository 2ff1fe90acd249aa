#pragma once

#include "solver/model/local/finite_volumes.hpp"
#include "solver/model/membranes/membrane_fields.hpp"
#include "solver/plan/program.hpp"

namespace dapple {

/// The species of the volumes at the vertices of one wall, and what crosses there; see SideLink.
///
/// An influx g needs the species' values at the wall. Those lie above the probes' by the rises r that carry it over the
/// depth d: conductivity * r / d + drift = g(probe + r). Newton's method solves that, so the exchange and the diffusion
/// act in series, and are never stiffer than a held wall. The formulas on both sides and on the wall all see the same
/// values, so what one species loses, another gains.
class MembraneExchange {
public:
    /// `volumes` gives those of a region. With `is_narrow` the probes are not shifted, for a smaller matrix.
    MembraneExchange(const Problem& problem, Graph& graph, const LocationFields& fields, Membrane membrane,
                     std::function<FiniteVolumes&(std::size_t)> volumes, bool is_narrow);

    /// 0 where the species does not touch the wall.
    Formula at_wall(const Species& species);
    /// Per area. With a wall, only over the part that is also that one.
    Formula influx(const Species& species, std::optional<std::size_t> within = {});
    /// What a cell gets from the vertices around it, over the volume of a whole one.
    Formula gain(const Species& species);
    /// The same as linear in the species, with slopes that a pass before computes.
    Formula linear_gain(const Species& species);
    /// Not 0 at the vertices that the region touches.
    [[nodiscard]] Formula touches(std::size_t region) const {
        return stored(MembraneField::Quantity::corners, 0, region);
    }

private:
    /// A species of a volume.
    struct Member {
        Formula probe, rise;
        Formula is_held, held;
        std::vector<std::pair<Formula, NodeId>> laws{};  ///< Each influx as it was parsed, after where it acts.
        Formula conductivity{}, drift{};                 ///< The first as parsed, but for the normal.
    };

    [[nodiscard]] Formula stored(MembraneField::Quantity quantity, std::size_t part = 0, std::size_t region = 0) const;
    [[nodiscard]] Formula is_on(const std::vector<Interface>& pieces) const;
    [[nodiscard]] Formula outward_normal(std::size_t region, std::size_t axis) const;
    /// The mean of a formula of the problem over the corners, each moved by an offset.
    Formula over_corners(NodeId formula, std::size_t region, const Offset& offset = {});
    Formula at_probe(const Species& species);
    Member& member(const Species& species);
    void find_flux(const Species& species, Member& own);
    /// With the present rises.
    Formula there(NodeId formula);
    Formula conductivity(const Species& species);
    /// Of its laws, or of their slopes by another species.
    Formula sum_of_laws(const Species& species, const Species* by = nullptr);
    /// All the species whose values depend on this one's, and the reverse.
    void solve_with(const Species& first);
    /// Of their rises.
    std::vector<Formula> newton_changes(const std::vector<const Species*>& unknowns);
    void iterate(const std::vector<const Species*>& unknowns);
    Formula from_vertices(std::size_t region, const std::function<Formula(const Offset&)>& value) const;

    const Problem& problem_;
    Graph& graph_;
    const LocationFields& fields_;
    Membrane membrane_;
    std::function<FiniteVolumes&(std::size_t)> volumes_;
    bool is_narrow_;
    Formula none_;
    std::vector<RateTerms> transports_;
    std::map<NodeId, Member> members_;  ///< By their leaves, like the next.
    std::set<NodeId> solved_;
};

}  // namespace dapple
