#include "solver/builder/held_rates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "solver/formula/substitution.hpp"
#include "solver/model/equations/scaled_divergence.hpp"
#include "solver/model/equations/wave_response.hpp"

namespace dapple {
namespace {

/// Whether a flux along the axis is left where all slopes along it are 0.
bool drifts_along(Graph& graph, NodeId rate, std::size_t axis) {
    const auto is_along = [&](NodeId id) { return graph[id].op == Op::derivative && graph[id].index % 4 == axis; };
    const auto has_derivative = [](const Node& node) { return node.has_derivative(); };
    const auto is_given = [](const Node& node) { return (node.uses & uses_species) == 0; };
    return std::ranges::any_of(summands(graph, rate, has_derivative, is_given), [&](const Summand& term) {
        if (!is_along(term.atom)) return false;
        const NodeId flux = graph[term.atom].argument();
        NodeMap flat;
        for (const NodeId id : graph.walk({flux})) {
            if (is_along(id)) flat[id] = graph.number(0);
        }
        return !vanishes_with(graph, flux, flat);
    });
}

}  // namespace

void check_held_rates(const SourcedFormula& formula, const Species* owner, FormulaReader& formulas, Problem& problem) {
    using enum BoundaryCondition::Kind;
    Graph& graph = problem.graph;
    // Such an owner has no walls to impose, so the derivatives of a held species are plain ones there.
    const bool is_passive = owner != nullptr && !formula.rates_held.empty() &&
                            derivative_order(graph, formula.root(), owner->value) <= 0 &&
                            std::ranges::none_of(owner->walls(), &BoundaryCondition::has_value);
    for (const std::size_t species : formula.rates_held) {
        const Species& held = problem.species[species];
        const NodeId rate = formulas.rate_of(species).root();
        const auto agree = [&](const BoundaryCondition& own, const BoundaryCondition* other, std::size_t axis) {
            const bool is_closed = other != nullptr && (other->kind == no_flux || other->kind == influx);
            if (own.kind == periodic || own.kind == influx) return own.kind == periodic;
            if (own.kind != no_flux) return !is_closed || (own.is_fixed() && is_passive);
            return problem.numerics.method == Method::spectral
                       ? is_closed || owner == nullptr || !drifts_along(graph, rate, axis)
                       : !drifts_along(graph, rate, axis);
        };
        for (std::size_t axis = 0; graph[rate].has_derivative() && axis < problem.grid.dimensions; ++axis) {
            const AxisBoundary* others = owner != nullptr ? &owner->boundary.at(axis) : nullptr;
            if (agree(held.boundary.at(axis)[0], others != nullptr ? &others->front() : nullptr, axis) &&
                agree(held.boundary.at(axis)[1], others != nullptr ? &others->back() : nullptr, axis) &&
                held.membranes.empty() &&
                (!problem.shape || agree(held.edge, owner != nullptr ? &owner->edge : nullptr, axis)))
                continue;
            formula.source.refuse(fmt::format(
                "here ddt({0}) would not meet the walls as {0} does, and would be wrong beside them; write out the "
                "terms that are meant",
                held.name));
        }
        formulas.at_source(formula, [&] {
            for (const Summand& term : terms_of(graph, rate)) formulas.derivatives().read_as_in_rate(term.atom, held);
        });
    }
}

}  // namespace dapple
