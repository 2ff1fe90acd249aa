#include "solver/builder/formula_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include "solver/builder/declarations.hpp"
#include "solver/builder/dependency_order.hpp"
#include "solver/builder/held_rates.hpp"
#include "solver/builder/reaction_reader.hpp"
#include "solver/model/equations/solved_species.hpp"
#include "solver/model/limits.hpp"
#include "solver/model/membranes/locations.hpp"

namespace dapple {
namespace {

/// The Uses that may stand in a place.
unsigned allowed_in(Place place) {
    constexpr unsigned everything = ~0U;
    constexpr unsigned of_place = uses_parameter | uses_position | uses_input;
    constexpr unsigned of_wall = of_place | uses_time | uses_reduction;
    return std::array{unsigned{uses_parameter},
                      everything & ~uses_species,
                      everything & ~uses_random,
                      everything,
                      everything & ~uses_random,
                      of_place,
                      of_wall,
                      of_wall | uses_species}
        .at(static_cast<std::size_t>(place));
}

bool can_stand(Op op, Place place) {
    return (own_uses(op) & ~allowed_in(place)) == 0 &&
           ((op < Op::minimum && !is_history(op)) || place == Place::output);
}

std::string why_not(const Problem& problem, NodeId id, Place place) {
    const Op op = problem.graph[id].op;
    const std::string_view name = describe(op).name;
    if (op == Op::rand || op == Op::randn) {
        return fmt::format("{}() can stand only in an initial value or an event{}", name,
                           place == Place::rate ? "; for noise, see the key 'noise'" : "");
    }
    if (is_history(op))
        return fmt::format("{}() can stand only in output fields, diagnostics and time.stop_when", name);
    if (op >= Op::minimum) return fmt::format("{}() can stand only in diagnostics", name);
    constexpr std::array places{"a constant", "an initial value", "a rate",       "an event",
                                "an output",  "a shape",          "a held value", "an influx"};
    return fmt::format("{} cannot depend on '{}'", places.at(static_cast<std::size_t>(place)), problem.print(id));
}

}  // namespace

FormulaReader::FormulaReader(const Model& model, Problem& problem, const ParameterValues& values)
    : model_(model), problem_(problem) {
    scope_.dimensions = problem.grid.dimensions;
    scope_.is_radial = problem.symmetry != Symmetry::none;
    for (const SourceText& compartment : model.domain.compartments) scope_.compartments.push_back(compartment.key);
    declare_names(model, values, *this, scope_, problem);
    reaction_parts_ = read_reactions(model, *this, problem);
}

Quantity FormulaReader::value_of(const SourceText& source) {
    has_seen_ddt_ = has_seen_ddt_ || source.text.find("ddt") != std::string::npos;
    return pointing_into(
        source, [&] { return parse_definition(source.text, scope_, source.path, problem_.graph, source.selection); });
}

SourcedFormula FormulaReader::parse(const SourceText& source) {
    has_seen_ddt_ = has_seen_ddt_ || source.text.find("ddt") != std::string::npos;
    return {source, pointing_into(source, [&] {
                return parse_formula(source.text, scope_, source.path, problem_.graph, source.selection);
            })};
}

bool FormulaReader::holds_rates(const Components& components) const {
    const Graph& graph = problem_.graph;
    return has_seen_ddt_ &&
           std::ranges::any_of(graph.walk(components), [&](NodeId id) { return stands_for_rate(graph[id]); });
}

void FormulaReader::insert_rates(SourcedFormula& formula) {
    if (!holds_rates({formula.root()})) return;
    const auto rate = [&](NodeId id) {
        const std::size_t species = problem_.graph[id].index & ~rate_of_species;
        if (auto open = std::ranges::find(open_rates_, species); open != open_rates_.end()) {
            std::string cycle;
            for (; open != open_rates_.end() && cycle.size() < limits::key_bytes; ++open)
                cycle += fmt::format("ddt({}) -> ", problem_.species[*open].name);
            refuse(formula, id,
                   fmt::format("the rates are defined in a cycle: {}ddt({})", cycle, problem_.species[species].name));
        }
        if (model_.species[species].right_side) refuse(formula, id, "a species that is solved for has no rate");
        const SourcedFormula& held = rate_of(species);
        formula.rates_held.insert(species);
        formula.rates_held.insert(held.rates_held.begin(), held.rates_held.end());
        return held.root();
    };
    NodeMap done;
    formula.parsed.root = rewrite(problem_.graph, formula.root(), stands_for_rate, rate, done);
    for (ParsedFormula::Mark& mark : formula.parsed.marks) {
        if (const auto found = done.find(mark.node); found != done.end()) mark.node = found->second;
    }
}

const SourcedFormula& FormulaReader::rate_of(std::size_t species) {
    if (const auto known = rates_.find(species); known != rates_.end()) return known->second;
    open_rates_.push_back(species);
    SourcedFormula formula = read(model_.species[species].rate, Place::rate);
    open_rates_.pop_back();
    Formula sum{&problem_.graph, formula.root()};
    if (const OptionalText& right = model_.species[species].right_side) {
        const SourcedFormula other = read(*right, Place::rate);
        formula.source.text += "=" + right->text.substr(formula.source.text.size() + 1);
        formula.parsed.marks.insert(formula.parsed.marks.end(), other.parsed.marks.begin(), other.parsed.marks.end());
        formula.rates_held.insert(other.rates_held.begin(), other.rates_held.end());
        sum = sum - Formula{sum.graph, other.root()};
    }
    for (const ChemicalReaction& reaction : problem_.reactions) {
        const auto own = std::ranges::find(reaction.yields, species, &Yield::species);
        const bool is_influx = !problem_.species[species].location.is_surface && is_at_membrane(problem_, reaction);
        if (own == reaction.yields.end() || is_influx) continue;
        if (model_.species[species].right_side)
            formula.source.refuse(
                fmt::format("the reaction {0} changes {1}, which has no rate; write its term into this equation, and "
                            "take {1} out of the reaction or put it on both sides",
                            reaction.equation, problem_.species[species].name));
        sum = sum + Formula{sum.graph, own->amount} * Formula{sum.graph, reaction.rate};
    }
    formula.parsed.root = model_.species[species].right_side
                              ? oriented_as_rate(problem_, sum.id, problem_.species[species].value)
                              : sum.id;
    return rates_[species] = std::move(formula);
}

void FormulaReader::check_place(const SourcedFormula& formula, Place place) const {
    const Graph& graph = problem_.graph;
    if (graph[formula.root()].is_constant()) return;
    const auto check = [&](const std::vector<NodeId>& nodes, Place rules) {
        const auto culprit =
            std::find_if(nodes.rbegin(), nodes.rend(), [&](NodeId id) { return !can_stand(graph[id].op, rules); });
        if (culprit != nodes.rend()) refuse(formula, *culprit, why_not(problem_, *culprit, place));
    };
    // A held value may follow the mean of a species, though not the species at its wall.
    if (place == Place::held_wall)
        check(graph.walk({formula.root()}, [](const Node& node) { return !is_reduction(node.op); }), place);
    check(graph.walk({formula.root()}), place == Place::held_wall ? Place::influx : place);
}

SourcedFormula FormulaReader::read(const SourceText& source, Place place) {
    SourcedFormula formula = parse(source);
    if (place != Place::rate && place != Place::event && place != Place::output && holds_rates({formula.root()}))
        source.refuse("ddt() can stand only in rates, events and outputs");
    insert_rates(formula);
    check_place(formula, place);
    return formula;
}

void FormulaReader::admit_to_kernels(const SourcedFormula& formula) {
    check_size(formula);
    check_constants(formula);
}

SourcedFormula FormulaReader::read_for_kernels(const SourceText& source, Place place) {
    SourcedFormula formula = read(source, place);
    admit_to_kernels(formula);
    return formula;
}

NodeId FormulaReader::read_field(const SourceText& source, Place place) {
    return resolve(read_for_kernels(source, place));
}

NodeId FormulaReader::resolve(const SourcedFormula& formula) {
    check_held_rates(formula, nullptr, *this, problem_);
    NodeId resolved = 0;
    at_source(formula, [&] { resolved = derivatives_->plain(formula.root()); });
    return resolved;
}

void FormulaReader::at_source(const SourcedFormula& formula, const std::function<void()>& work) const {
    try {
        work();
    } catch (const TermError& error) {
        refuse(formula, error.node, error.what());
    }
}

void FormulaReader::check_size(const SourcedFormula& formula) {
    const Graph& graph = problem_.graph;
    const std::vector<NodeId> nodes = graph.walk({formula.root()});
    if (nodes.size() > limits::formula_operations) {
        formula.source.refuse(
            fmt::format("with its definitions expanded it has {} distinct operations, over the limit "
                        "of {}",
                        nodes.size(), limits::formula_operations));
    }
    std::unordered_map<NodeId, std::size_t> depths;
    for (const NodeId id : nodes) {
        std::size_t depth = 0;
        for (const NodeId operand : graph[id].operands) depth = std::max(depth, depths.at(operand));
        depths[id] = depth + (is_operator(graph[id].op) || is_reduction(graph[id].op) ? 1 : 0);
        const bool is_new = counted_.insert(id).second;
        total_operators_ += is_new && is_operator(graph[id].op) ? 1U : 0U;
        if (depths[id] > limits::operator_nesting || total_operators_ > limits::operators) {
            formula.source.refuse(
                fmt::format("over the limit of {} derivatives and non-local terms, or of {} inside each other",
                            limits::operators, limits::operator_nesting));
        }
        if (!is_new) continue;
        // Each reduction computes its argument afresh.
        total_operations_ += is_reduction(graph[id].op) ? graph.walk({id}).size() : 1;
        if (total_operations_ <= limits::total_operations) continue;
        formula.source.refuse(
            fmt::format("the formulas together are over the limit of {} operations", limits::total_operations));
    }
}

/// Constants are computed in double, and then must survive the working precision.
void FormulaReader::check_constants(const SourcedFormula& formula) const {
    const Graph& graph = problem_.graph;
    for (const NodeId id : graph.walk({formula.root()}, [](const Node& node) { return node.is_field; })) {
        const double size = std::abs(graph[id].value);
        if (!graph[id].is_constant() || size == 0 || std::isinf(size)) continue;
        if (std::isnan(size)) refuse(formula, id, "this is not a real number");
        if (problem_.precision == Precision::float64) continue;
        if (size < std::numeric_limits<float>::min() || size > std::numeric_limits<float>::max()) {
            refuse(formula, id,
                   fmt::format("{:g} is outside the range of single precision; rescale, or use double", size));
        }
    }
}

NodeId FormulaReader::constant(const SourceText& source) {
    const NodeId node = read(source, Place::constant).root();
    if (!std::isfinite(problem_.graph[node].value)) source.refuse_at(0, "this is not a finite number");
    return node;
}

double FormulaReader::real(const SourceText& source) {
    const NodeId node = constant(source);
    return problem_.graph[node].value;
}

std::int64_t FormulaReader::integer(const SourceText& source, std::int64_t lowest, std::int64_t highest) {
    const double value = real(source);
    if (value != std::floor(value)) source.refuse(fmt::format("{} is not a whole number", value));
    if (value < static_cast<double>(lowest)) source.refuse(fmt::format("must be at least {}, not {}", lowest, value));
    if (value > static_cast<double>(highest)) source.refuse(fmt::format("{} is over the limit of {}", value, highest));
    return static_cast<std::int64_t>(value);
}

void FormulaReader::refuse(const SourcedFormula& formula, NodeId culprit, std::string_view cause) const {
    refuse_if_inside(formula, culprit, cause);
    for (const SourcedFormula& part : reaction_parts_) refuse_if_inside(part, culprit, cause);
    formula.source.refuse(cause);
}

void FormulaReader::refuse_if_inside(const SourcedFormula& formula, NodeId culprit, std::string_view cause) const {
    const Graph& graph = problem_.graph;
    std::set<NodeId> holders{culprit};
    for (const NodeId id : graph.walk({formula.root()})) {
        const auto& operands = graph[id].operands;
        if (std::any_of(operands.begin(), operands.end(), [&](NodeId o) { return holders.contains(o); })) {
            holders.insert(id);
        }
    }
    for (const auto& [node, offset] : formula.parsed.marks) {
        if (!holders.contains(node)) continue;
        formula.source.refuse_at(offset, fmt::format("{}{}", cause, node == culprit ? "" : " (in this definition)"));
    }
}

}  // namespace dapple
