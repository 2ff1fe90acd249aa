#include "solver/model/problem.hpp"
#include "solver/model/model.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include "solver/formula/evaluator.hpp"
#include "solver/formula/printer.hpp"
#include "solver/formula/time_series.hpp"
#include "solver/support/errors.hpp"

namespace dapple {
namespace {

template <class Item, class Part>
std::vector<Part> parts_of(const std::vector<Item>& items, Part Item::*part) {
    std::vector<Part> values;
    values.reserve(items.size());
    for (const Item& item : items) values.push_back(item.*part);
    return values;
}

}  // namespace

std::vector<std::string> Problem::species_names() const { return parts_of(species, &Species::name); }

std::vector<std::string> Problem::own_names() const {
    std::vector<std::string> names = species_names();
    names.resize(own_species().size());
    return names;
}

void Problem::drop_outputs() {
    species.resize(own_species().size());
    histories.clear();
    output_fields = diagnostics = spectra = {};
    tips.clear();
    stop_condition.reset();
    Model bare = *model;
    bare.output_fields = bare.diagnostics = bare.spectra = bare.tips = {};
    bare.stop_when.reset();
    model = std::make_shared<const Model>(std::move(bare));
}

void Problem::check_series_reach(double time) const {
    for (std::size_t i = 0; i < series.size(); ++i) {
        const double first = graph.series[i]->times().front(), last = graph.series[i]->times().back();
        const double rounding = 1e-12 * (std::abs(time) + std::abs(clock.start));
        if (first <= clock.start + rounding && last >= time - rounding) continue;
        throw InputError(
            fmt::format("the table of {} covers t = {:.12g} to {:.12g}, and the run goes from {:.12g} to {:.12g}",
                        series[i].name, first, last, clock.start, time));
    }
}

std::vector<NodeId> Problem::formulas(NodeId Species::*which) const { return parts_of(species, which); }

std::string Problem::print(NodeId formula, bool opens_definition) const {
    FormulaNames names{names_of(parameters),           species_names(),
                       parts_of(inputs, &Input::name), parts_of(series, &SeriesInput::name),
                       names_of(locations.regions),    {}};
    for (const auto& [name, node] : definitions) names.definitions.emplace(node, name);
    if (opens_definition) names.definitions.erase(formula);
    return print_formula(graph, formula, names);
}

Moment Problem::next_event_after(const Moment& moment) const {
    Moment next = Moment::last();
    for (const Event& event : events) next = std::min(next, event.next_after(moment, clock));
    return next;
}

Step Problem::next_event_after(Step step) const {
    Moment next = step < 0 ? Moment{-1} : clock.moment(step);
    do next = next_event_after(next);
    while (next != Moment::last() && clock.nearest_step(next) <= step);
    return next == Moment::last() ? never : clock.nearest_step(next);
}

bool Problem::has_noise() const {
    return std::ranges::any_of(species, [&](const Species& own) {
        return own.fluctuates || !graph[own.noise].is_zero() || !graph[own.conserved_noise].is_zero();
    });
}

bool Problem::has_timed_terms() const {
    return std::ranges::any_of(species, [&](const Species& own) {
        return std::ranges::any_of(own.terms,
                                   [&](const LinearTerm& term) { return !graph[term.coefficient].is_constant(); });
    });
}

double Problem::value_at_start(NodeId formula) const {
    return graph[formula].is_constant() ? graph[formula].value
                                        : Evaluator(graph, {formula}).evaluate([&](NodeId) { return clock.start; })[0];
}

double Problem::fastest_rate(const LinearTerm& term) const {
    double wavenumber = 0;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        wavenumber = std::max(wavenumber, nyquist_wavenumber(grid, axis));
    return std::abs(value_at_start(term.coefficient)) * std::pow(wavenumber, term.multiplier.order());
}

double Problem::fastest_linear_rate() const {
    double fastest = 0;
    for (const Species& own : species) {
        for (const LinearTerm& term : own.terms) {
            if (term.multiplier.order() > 0) fastest = std::max(fastest, fastest_rate(term));
        }
    }
    return fastest;
}

Moment Event::next_after(const Moment& moment, const Clock& clock) const {
    const double place = static_cast<double>(moment.step) + moment.offset;
    for (double number = std::max(0.0, std::floor((place - first) / every) - 1); number < count; ++number) {
        if (const Moment next = clock.moment_after(first + number * every); next > moment) return next;
    }
    return Moment::last();
}

Bases Species::bases() const {
    Bases own{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto& [low, high] = boundary.at(axis);
        if (low.kind != BoundaryCondition::Kind::periodic) own.at(axis) = wall_basis(low.is_fixed(), high.is_fixed());
    }
    return own;
}

std::vector<BoundaryCondition> Species::walls() const {
    std::vector<BoundaryCondition> all{edge};
    for (const AxisBoundary& ends : boundary) all.insert(all.end(), ends.begin(), ends.end());
    for (const MembraneCondition& own : membranes) all.push_back(own.condition);
    return all;
}

bool Problem::has_algebraic_species() const { return std::ranges::any_of(species, &Species::is_algebraic); }

std::vector<NodeId> Problem::bounded_coefficients() const {
    std::vector<NodeId> coefficients = parts_of(stiff_terms, &StiffTerm::coefficient);
    for (const Species& own : species) {
        if (own.stabilised) coefficients.push_back(own.stabilised->diffusivity);
    }
    return coefficients;
}

// A search from each row. It ends once all are reached, which is at once where a family shares a sum.
Relation transitive_closure(Relation reaches) {
    for (auto& row : reaches) {
        std::vector<std::size_t> reached;
        for (std::size_t column = 0; column < row.size(); ++column) {
            if (row[column]) reached.push_back(column);
        }
        for (std::size_t next = 0; next < reached.size() && reached.size() < row.size(); ++next) {
            for (std::size_t column = 0; column < row.size(); ++column) {
                if (!row[column] && reaches[reached[next]][column]) row[column] = true, reached.push_back(column);
            }
        }
    }
    return reaches;
}

std::vector<std::string> names_of(const std::vector<NamedFormula>& formulas) {
    return parts_of(formulas, &NamedFormula::name);
}

std::vector<NodeId> roots_of(const std::vector<NamedFormula>& formulas) {
    return parts_of(formulas, &NamedFormula::formula);
}

}  // namespace dapple
