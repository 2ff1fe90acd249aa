#include "solver/builder/walls.hpp"

#include <utility>
#include "solver/builder/location_reader.hpp"
#include "solver/model/equations/switches.hpp"

namespace dapple {
namespace {

using WallKind = BoundaryCondition::Kind;

void read_condition(const SourceText& text, WallKind kind, FormulaReader& formulas, Problem& problem,
                    const Species* owner, BoundaryCondition& wall, bool& is_given) {
    if (text.text == "no-flux") return;
    if (std::exchange(is_given, true))
        text.refuse("this wall has a condition under 'fixed' already; write no-flux in one of the two lists");
    if (text.text == "outflow") {
        wall = {WallKind::outflow};
        return;
    }
    const SourcedFormula formula =
        formulas.read_for_kernels(text, kind == WallKind::fixed ? Place::held_wall : Place::influx);
    formulas.at_source(formula, [&] { check_switches_can_be_located(problem, formula.root()); });
    check_locations(formula, owner, formulas, problem);
    wall = {kind, problem.graph[formula.root()].is_constant() ? formulas.constant(text) : formula.root()};
    if (problem.dealias < 1 && !problem.graph[wall.value].is_zero())
        text.refuse("domain.dealias would drop the modes that hold a wall at a value other than 0");
}

void read_edge(const SourceText& text, WallKind kind, FormulaReader& formulas, Problem& problem, Species& species,
               bool& is_given) {
    if (text.text == "outflow")
        text.refuse("the edge of a shape can be closed, held or given an influx; outflow serves the walls of the box");
    if (!problem.has_locations()) return read_condition(text, kind, formulas, problem, nullptr, species.edge, is_given);
    MembraneCondition own{region_named(text, text.key, problem), {}, {}};
    bool is_open = false;
    read_condition(text, kind, formulas, problem, nullptr, own.condition, is_open);
    if (is_open) add_membrane_condition(text, std::move(own), problem, species);
}

}  // namespace

void read_walls(const Model& model, const Model::Species& written, FormulaReader& formulas, Problem& problem,
                Species& species) {
    if (species.location.is_surface) return;
    const std::array lists{std::pair(&written.fixed, WallKind::fixed), std::pair(&written.influx, WallKind::influx)};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        species.boundary.at(axis).fill({!problem.grid.has_walls(axis)       ? WallKind::periodic
                                        : model.domain.has_outflow.at(axis) ? WallKind::outflow
                                                                            : WallKind::no_flux});
        std::array<bool, 2> is_given{};
        for (const auto& [list, kind] : lists) {
            const std::optional<Model::Walls>& walls = list->axes.at(axis);
            if (!walls) continue;
            if (!problem.grid.has_walls(axis))
                walls->entry.refuse("this axis has no walls; set its domain.boundary to no-flux");
            for (std::size_t side = 0; side < 2; ++side) {
                // Written out, no-flux closes a wall that the domain leaves open.
                if (!is_given.at(side)) species.boundary.at(axis).at(side) = {WallKind::no_flux};
                read_condition(walls->values.at(side), kind, formulas, problem, &species,
                               species.boundary.at(axis).at(side), is_given.at(side));
            }
            if (axis == 0 && is_given[0] && problem.symmetry != Symmetry::none && problem.grid.origin[0] == 0)
                walls->values[0].refuse("x = 0 is the centre, which is no wall; write no-flux there");
        }
    }
    bool is_given = false;
    for (const auto& [list, kind] : lists) {
        for (const SourceText& text : list->compartments) read_edge(text, kind, formulas, problem, species, is_given);
        if (!list->shape) continue;
        if (!model.domain.shape) list->shape->refuse("there is no domain.shape");
        read_edge(*list->shape, kind, formulas, problem, species, is_given);
    }
}

}  // namespace dapple
