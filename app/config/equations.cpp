#include "app/config/equations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/config/limits.hpp"
#include "solver/model/split.hpp"

namespace dapple {
namespace {

void read_fixed(Value& axes, FormulaReader& formulas, const Problem& problem, Species& species) {
    for (const Value& entry : axes.with_keys({"x", "y", "z"}).entries()) {
        const auto axis = static_cast<std::size_t>(entry.key[0] - 'x');
        if (!problem.grid.is_walled.at(axis))
            entry.refuse("this axis has no walls; set its domain.boundary to no-flux");
        const std::vector<const Value*> walls = entry.items();
        if (walls.size() != 2) entry.refuse("expected [low wall, high wall], each a value or no-flux");
        for (std::size_t wall = 0; wall < 2; ++wall) {
            if (walls[wall]->scalar() == "no-flux") continue;
            const NodeId value = formulas.constant(*walls[wall]);
            if (problem.dealias < 1 && problem.graph[value].value != 0) {
                entry.refuse("domain.dealias would drop the modes that hold a wall at a value other than 0");
            }
            species.fixed.at(axis).at(wall) = value;
        }
    }
}

/// One species' rate, with its derivatives resolved.
struct Equation {
    Value& entry;
    SourcedFormula source;
    NodeId rate;
    RateSplit for_strang;
};

Equation read_equation(Value& entry, FormulaReader& formulas, Problem& problem, std::size_t index) {
    Species& species = problem.species[index];
    species.initial = formulas.read_field(entry.or_default("initial", "0"), Place::initial);
    species.noise = species.conserved_noise = species.cutoff = problem.graph.number(0);
    if (const Value* noise = entry.find("noise")) species.noise = formulas.read_field(*noise, Place::rate);
    if (const Value* noise = entry.find("conserved_noise"))
        species.conserved_noise = formulas.read_field(*noise, Place::rate);
    if (const Value* cutoff = entry.find("cutoff")) {
        species.cutoff = formulas.constant(*cutoff);
        if (problem.graph[species.cutoff].value < 0) cutoff->refuse("is a magnitude, and cannot be negative");
    }
    Equation equation{entry, formulas.read_for_kernels(entry.required("rate"), Place::rate), 0, {}};
    formulas.at_source(equation.source, [&] {
        equation.rate = formulas.derivatives().rate(equation.source.root(), species);
        equation.for_strang = split_rate(problem, equation.rate, species, false);
    });
    if (is_ill_posed(problem, equation.for_strang, index)) {
        equation.source.source->refuse(fmt::format(
            "{} makes the finest modes grow without bound; diffusion needs a coefficient that is not negative",
            problem.print(equation.for_strang.linear)));
    }
    return equation;
}

/// The first reason why strang cannot be used, and the key that holds it.
std::optional<std::pair<const Value*, std::string>> find_obstacle(Value& document,
                                                                  const std::vector<Equation>& equations,
                                                                  const Problem& problem) {
    if (problem.dealias < 1) return {{document.section("domain").find("dealias"), "it serves only the etdrk schemes"}};
    for (std::size_t s = 0; s < equations.size(); ++s) {
        for (const char* key : {"linear", "fixed"}) {
            if (const Value* found = equations[s].entry.find(key)) return {{found, "it serves only the etdrk schemes"}};
        }
        if (auto cause = obstacle_to_strang(problem, equations[s].for_strang, s))
            return {{equations[s].source.source, *cause}};
    }
    return std::nullopt;
}

void choose_scheme(Value& document, const std::vector<Equation>& equations, Problem& problem) {
    Value& time = document.section("time");
    const auto obstacle = find_obstacle(document, equations, problem);
    const bool is_asked = time.find("scheme") != nullptr;
    problem.scheme =
        static_cast<Scheme>(time.or_default("scheme", obstacle ? "etdrk4" : "strang").choice(scheme_names));
    if (obstacle && problem.scheme == Scheme::strang) {
        obstacle->first->refuse(
            fmt::format("time.scheme is strang, which cannot take this: {}; use etdrk4", obstacle->second));
    }
    problem.scheme_reason =
        obstacle   ? fmt::format("strang cannot take {}: {}", obstacle->first->path, obstacle->second)
        : is_asked ? "time.scheme asks for it"
                   : "every term is pointwise, or a constant times a derivative of the species itself along one axis";
    if (problem.scheme != Scheme::strang && problem.species.size() > limits::exponential_species) {
        document.section("species").refuse(fmt::format("over the limit of {} species for the etdrk schemes ({})",
                                                       limits::exponential_species, problem.scheme_reason));
    }
}

void read_reaction_method(Value& time, FormulaReader& formulas, Problem& problem) {
    for (const auto& [key, fallback] : {std::pair("reaction", "midpoint"), {"substeps", "1"}}) {
        if (problem.scheme == Scheme::strang) time.or_default(key, fallback);
        if (const Value* set = time.find(key);
            set != nullptr && problem.scheme != Scheme::strang && set->scalar() != fallback) {
            set->refuse(fmt::format("serves only strang, and the scheme is {}, since {}", problem.scheme_name(),
                                    problem.scheme_reason));
        }
    }
    if (problem.scheme != Scheme::strang) return;
    problem.reaction_method = static_cast<ReactionMethod>(time.required("reaction").choice(reaction_names));
    problem.substeps = static_cast<std::size_t>(formulas.integer(time.required("substeps"), 1, limits::substeps));
    if (problem.reaction_method == ReactionMethod::stiff && problem.species.size() > limits::stiff_species) {
        time.required("reaction")
            .refuse(fmt::format("over the limit of {} species for 'stiff'", limits::stiff_species));
    }
}

/// `linear` moves the split, and leaves the equation as it is.
RateSplit split_as_given(const Value& linear, NodeId rate, FormulaReader& formulas, Problem& problem,
                         const Species& species) {
    const SourcedFormula given = formulas.read_for_kernels(linear, Place::rate);
    RateSplit split;
    formulas.at_source(given, [&] {
        Species unnoted = species;
        split = split_rate(problem, formulas.derivatives().rate(given.root(), unnoted), species, true);
    });
    if ((problem.graph[split.remainder].uses & uses_species) != 0) {
        linear.refuse_at(0, fmt::format("must be linear with constant coefficients, and suit the boundary; {} is not",
                                        problem.print(split.remainder)));
    }
    split.remainder = (Formula{&problem.graph, rate} - Formula{&problem.graph, split.linear}).id;
    return split;
}

void split_equation(const Equation& equation, FormulaReader& formulas, Problem& problem, Species& species) {
    RateSplit split = equation.for_strang;
    if (problem.scheme != Scheme::strang) {
        formulas.at_source(equation.source, [&] { split = split_rate(problem, equation.rate, species, true); });
        species.drops_nyquist = axes_of_variable_diffusion(problem.graph, split.remainder, species);
        if (const Value* linear = equation.entry.find("linear"))
            split = split_as_given(*linear, equation.rate, formulas, problem, species);
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (problem.dealias == 1 && (problem.grid.is_walled.at(axis) || problem.grid.points.at(axis) % 2 != 0))
            species.drops_nyquist.at(axis) = false;
    }
    for (const LinearTerm& term : split.terms) {
        if (!std::isfinite(problem.graph[term.coefficient].value)) {
            equation.source.source->refuse(
                fmt::format("the coefficient {} is not finite", problem.print(term.coefficient)));
        }
    }
    species.terms = std::move(split.terms);
    species.linear = split.linear;
    species.remainder = split.remainder;
    species.rate = (Formula{&problem.graph, split.linear} + Formula{&problem.graph, split.remainder}).id;
}

void check_walls_matter(const std::vector<Equation>& equations, const Problem& problem) {
    std::vector<NodeId> rates, arguments;
    rates.reserve(equations.size());
    for (const Equation& equation : equations) rates.push_back(equation.rate);
    for (const NodeId id : problem.graph.walk(rates)) {
        if (is_operator(problem.graph[id].op)) arguments.push_back(problem.graph[id].argument());
    }
    const std::vector<NodeId> differentiated = problem.graph.walk(arguments);
    for (std::size_t s = 0; s < equations.size(); ++s) {
        const Species& species = problem.species[s];
        if (species.bases(problem.grid) != even_bases(problem.grid) &&
            std::count(differentiated.begin(), differentiated.end(), species.value) == 0) {
            equations[s].entry.required("fixed").refuse(
                "no rate holds a derivative of this species, so a wall cannot act on it");
        }
    }
}

}  // namespace

std::vector<NodeId> read_equations(Value& document, FormulaReader& formulas, Problem& problem) {
    std::list<Value>& entries = document.section("species").entries();
    auto species = problem.species.begin();
    for (Value& entry : entries) {
        if (entry.kind == Value::Kind::scalar) entry.refuse("expected 'rate:' and 'initial:' below the name");
        entry.with_keys({"rate", "initial", "linear", "fixed", "cutoff", "noise", "conserved_noise"});
        if (Value* fixed = entry.find("fixed")) read_fixed(*fixed, formulas, problem, *species);
        ++species;
    }
    std::vector<Equation> equations;
    for (Value& entry : entries) equations.push_back(read_equation(entry, formulas, problem, equations.size()));
    check_walls_matter(equations, problem);
    choose_scheme(document, equations, problem);
    read_reaction_method(document.section("time"), formulas, problem);
    std::vector<NodeId> written;
    for (std::size_t s = 0; s < equations.size(); ++s) {
        split_equation(equations[s], formulas, problem, problem.species[s]);
        written.push_back(equations[s].source.root());
    }
    return written;
}

}  // namespace dapple
