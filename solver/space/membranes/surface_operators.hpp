#pragma once

#include "solver/model/membranes/membrane_fields.hpp"
#include "solver/model/membranes/surface_net.hpp"
#include "solver/plan/program.hpp"

namespace dapple {

/// A formula of a program at the vertex of another cell. If it is a stencil, a pass before computes it, and only in the
/// cells that have an area.
Formula at_vertex_beside(Formula formula, Formula area, const Offset& offset);

/// Turns formulas with derivatives along a surface into formulas of a vertex and of those linked with it. A divergence
/// is the sum of the fluxes along the links, so it conserves what it moves. docs/membranes.md has the rules.
class SurfaceOperators {
public:
    /// `at_wall` gives a species of a volume its value. With `is_for_matrix`, drift is of first order.
    SurfaceOperators(const Problem& problem, Graph& graph, const LocationFields& fields, std::size_t wall,
                     std::function<Formula(const Species&)> at_wall, bool is_for_matrix);

    /// With every derivative plain.
    Formula value(NodeId formula);
    /// Terms of a species' rate.
    Formula rate(NodeId terms, const Species& species) { return sum_of_terms(terms, &species); }
    /// Of a formula of the problem, by axis.
    const Formulas& gradient(NodeId formula);

private:
    /// coefficient * grad(potential)
    struct Diffusion {
        NodeId coefficient, potential;
    };
    /// By axis, as the problem has them.
    using Flux = std::vector<std::vector<Summand>>;

    [[nodiscard]] Formula stored(MembraneField::Quantity quantity, std::size_t part = 0) const;
    [[nodiscard]] Formula weight(std::size_t link) const { return stored(MembraneField::Quantity::weight, link); }
    [[nodiscard]] Formula beside(Formula formula, std::size_t link) const;
    [[nodiscard]] Formulas way_along(std::size_t link) const;
    Formula rise_along(NodeId formula, std::size_t link) { return beside(value(formula), link) - value(formula); }
    Formula slope_along(NodeId formula, std::size_t axis, std::size_t link);
    /// Midway along a link. `carried` may stand in for one node.
    Formula on_link(NodeId formula, std::size_t link, const std::optional<std::pair<NodeId, Formula>>& carried = {});
    /// A species midway along a link, as each of its two ends sees it.
    std::array<Formula, 2> upwind_values(NodeId species, std::size_t link);

    Formula plain_derivative(NodeId derivative);
    /// `moved` is null outside a rate.
    Formula sum_of_terms(NodeId terms, const Species* moved);
    /// Takes those terms out of the flux.
    std::vector<Diffusion> take_diffusions(Flux& flux);
    Formula flux_along(const std::vector<Diffusion>& diffusions, const Flux& rest, const Species* moved,
                       std::size_t link);
    Formula divergence(const std::vector<Diffusion>& diffusions, const Flux& rest, const Species* moved);

    const Problem& problem_;
    const Grid& grid_;
    Graph& graph_;
    const LocationFields& fields_;
    std::size_t wall_;
    std::function<Formula(const Species&)> at_wall_;
    bool is_for_matrix_;
    std::vector<Offset> offsets_;  ///< By link.
    Formula none_;
    NodeMap values_;
    std::map<NodeId, Formulas> gradients_;
};

}  // namespace dapple
