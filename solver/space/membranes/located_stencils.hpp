#pragma once

#include "solver/plan/plan.hpp"
#include "solver/space/membranes/membrane_exchange.hpp"
#include "solver/space/membranes/surface_operators.hpp"

namespace dapple {

/// Turns the formulas of a model with locations into stencils, each where its species live. In a region that is finite
/// volumes, as if it were a shape with a closed edge; the membranes then add what crosses it.
class LocatedStencils {
public:
    explicit LocatedStencils(Planning& planning) : LocatedStencils(planning, planning.problem, false) {}
    /// With `is_for_matrix`, the rates only come near the true ones, and read no species through a pass before.
    LocatedStencils(Planning& planning, const Problem& problem, bool is_for_matrix);

    /// With every derivative plain, and 0 where it has no value.
    Formula plain(NodeId formula);
    /// The same in one location, and anything outside it.
    Formula value(NodeId formula, const Location& location) { return with_totals(stencil(formula, location)); }
    Formula rate(NodeId terms, const Species& species);
    /// Not 0 in the cells of a location.
    Formula presence(const Location& location);
    /// All that enters through a membrane, over the volume of a whole cell; in the cells of the vertices.
    Formula influx(const Species& species, std::size_t wall);
    /// Where its species live, or else the whole domain.
    [[nodiscard]] std::vector<Location> covered_by(NodeId formula) const;

private:
    struct Region {
        Region(const Problem& problem, Graph& graph, std::size_t region)
            : view(view_of_region(problem, region)), anywhere(view, graph, false), regular(view, graph, true) {}

        Problem view;
        FiniteVolumes anywhere, regular;
    };

    Region& region(std::size_t number);
    SurfaceOperators& surface(std::size_t wall);
    /// With means as numbers like any other, and the marks of locations as their fields.
    NodeId prepared(NodeId formula);
    Formula stencil(NodeId formula, const Location& location);
    Formula with_totals(Formula stencil);
    Formula rate_in_volume(NodeId terms, const Species& species);
    Formula rate_on_surface(NodeId terms, const Species& species);

    Planning& planning_;
    const Problem& problem_;
    Graph& graph_;
    bool is_for_matrix_;
    LocationFields fields_;
    std::map<std::size_t, Region> regions_;
    std::map<std::size_t, MembraneExchange> exchanges_;  ///< By wall, like the next.
    std::map<std::size_t, SurfaceOperators> surfaces_;
    NodeMap prepared_, totals_;
};

}  // namespace dapple
