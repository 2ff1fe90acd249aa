#pragma once

#include <deque>

#include "solver/formula/calculus.hpp"
#include "solver/model/equations/derivative_reader.hpp"
#include "solver/model/equations/periodicity.hpp"

namespace dapple {

/// Under the spectral method, decides how each operator in a parsed formula meets the walls, and gives it the basis of
/// its operand.
///
/// A plain derivative is taken in the series that its operand's symmetry at the walls implies; where there is no
/// symmetry, the chain rule leads to parts that have one. A flux is expanded whole, in the series that vanishes at
/// a no-flux wall.
class DerivativeResolver final : public DerivativeReader {
public:
    /// The species' fixed walls must be known.
    explicit DerivativeResolver(Problem& problem);

    NodeId plain(NodeId formula) override;
    NodeId rate(NodeId formula, Species& species) override;
    NodeId remembered(NodeId call) override { return plain(graph_[call].operands[0]); }
    NodeId influx(NodeId call) override;
    void read_as_in_rate(NodeId term, const Species& species) override {
        Species unnoted = species;
        const NodeId resolved = rate(term, unnoted);
        plain_[term] = resolved;
    }

private:
    NodeId resolve(NodeId id);
    Formula with_fluxes(NodeId formula, Species& species, NodeMap& done);
    bool is_flux(NodeId id);
    Formula periodic_flux_derivative(NodeId flux, std::size_t axis);
    Formula flux_term(NodeId id, const Species& species);
    Formula flux_derivative(NodeId flux, std::size_t axis, Basis own);
    Formula gradient_in_flux(NodeId field, std::size_t axis, Basis own);
    std::pair<Formula, Formula> wall_line(const Species& species, std::size_t axis);
    std::optional<Formula> at_wall_values(NodeId field, std::size_t axis, Basis own);
    Formula derivative(NodeId field, std::size_t axis);
    Formula expand_and_derive(Formula field, std::size_t axis, Basis basis);
    Formula derive_part(NodeId part, std::size_t axis);
    NodeId fractional_laplacian(NodeId id);
    NodeId convolution(NodeId id);
    std::optional<Basis> symmetry(NodeId field, std::size_t axis);
    std::optional<Bases> symmetry(NodeId field);
    Parity leaf_parity(const Node& leaf, std::size_t axis, std::size_t wall);
    [[nodiscard]] bool has_fixed_species(NodeId field) const;
    void note_reading(NodeId id, std::string_view reading, Species& species) const;
    void note_plain_readings(NodeId formula, Species& species) const;

    Problem& problem_;
    Graph& graph_;
    NodeMap plain_;
    std::deque<ParityFinder> parities_;             ///< [axis][wall]
    std::vector<PeriodicityFinder> periodicities_;  ///< By axis.
};

}  // namespace dapple
