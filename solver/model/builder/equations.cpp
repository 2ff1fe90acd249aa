#include "solver/model/builder/equations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "solver/model/builder/method.hpp"
#include "solver/model/builder/walls.hpp"
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/equations/stabiliser.hpp"
#include "solver/model/equations/switches.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/limits.hpp"
#include "solver/model/local/stages.hpp"

namespace dapple {
namespace {

void check_switches(const SourcedFormula& rate, const FormulaReader& formulas, const Problem& problem) {
    formulas.at_source(rate, [&] { check_switches_can_be_located(problem, rate.root()); });
}

/// One species' rate, with its derivatives resolved.
struct Equation {
    const Model::Species& written;
    SourcedFormula source;
    NodeId rate;
    RateSplit for_strang;
};

/// As parsed; their derivatives are resolved once the method is known.
void read_noise_and_cutoff(const Model::Species& written, FormulaReader& formulas, Problem& problem, Species& species) {
    species.noise = species.conserved_noise = species.cutoff = problem.graph.number(0);
    for (const auto& [text, formula] :
         {std::pair(&written.noise, &species.noise), {&written.conserved_noise, &species.conserved_noise}}) {
        if (!*text) continue;
        *formula = formulas.read(**text, Place::rate).root();
        if (problem.clock.is_automatic && !problem.graph[*formula].is_number(0))
            (*text)->refuse("noise is drawn for each step, so it needs time.dt");
    }
    if (written.cutoff) {
        species.cutoff = formulas.constant(*written.cutoff);
        if (problem.graph[species.cutoff].value < 0) written.cutoff->refuse("is a magnitude, and cannot be negative");
    }
}

Equation read_equation(const Model::Species& written, const SourcedFormula& rate, FormulaReader& formulas,
                       Problem& problem, std::size_t index) {
    Species& species = problem.species[index];
    species.initial = formulas.read_field(written.initial, Place::initial);
    if (written.noise) species.noise = formulas.read_field(*written.noise, Place::rate);
    if (written.conserved_noise) species.conserved_noise = formulas.read_field(*written.conserved_noise, Place::rate);

    Equation equation{written, rate, 0, {}};
    check_switches(equation.source, formulas, problem);
    formulas.at_source(equation.source, [&] {
        equation.rate = formulas.derivatives().rate(equation.source.root(), species);
        if (!problem.is_local())
            equation.for_strang = split_rate(problem, equation.rate, species, LinearTerms::timed_derivatives);
    });
    if (problem.is_local()) {
        const int order = derivative_order(problem.graph, equation.rate, species.value);
        const Node& damping =
            problem.graph[greatest_coefficient(problem, equation.rate, species.value, std::max(order, 1), false).id];
        if (order % 2 == 0 && damping.is_constant() && damping.value < 0)
            equation.source.source.refuse(
                "this makes the finest modes grow without bound; diffusion needs a coefficient that is not negative");
        return equation;
    }
    if (is_ill_posed(problem, equation.for_strang, index)) {
        equation.source.source.refuse(fmt::format(
            "{} makes the finest modes grow without bound; diffusion needs a coefficient that is not negative",
            problem.print(equation.for_strang.linear)));
    }
    return equation;
}

/// The first reason why strang cannot be used, and the key that holds it.
std::optional<std::pair<SourceText, std::string>> find_obstacle(const Model& model,
                                                                const std::vector<Equation>& equations,
                                                                const Problem& problem) {
    constexpr const char* not_for_strang = "it serves only the etdrk schemes";
    if (problem.dealias < 1) return {{model.domain.dealias, not_for_strang}};
    for (std::size_t s = 0; s < equations.size(); ++s) {
        for (const OptionalText& key : {model.species[s].linear, model.species[s].fixed.entry}) {
            if (key) return {{*key, not_for_strang}};
        }
        if (auto cause = obstacle_to_strang(problem, equations[s].for_strang, s))
            return {{equations[s].source.source, *cause}};
        const auto is_timed = [&](const LinearTerm& term) { return !problem.graph[term.coefficient].is_constant(); };
        if (problem.has_additive_noise(problem.species[s]) &&
            std::ranges::any_of(equations[s].for_strang.terms, is_timed))
            return {{equations[s].source.source,
                     "a derivative's coefficient depends on time, and there is additive noise"}};
    }
    return std::nullopt;
}

void choose_scheme(const Model& model, const std::vector<Equation>& equations, Problem& problem) {
    const OptionalText& asked = model.time.scheme;
    const bool is_rkl2 = asked && static_cast<Scheme>(asked->choice(scheme_names)) == Scheme::rkl2;
    if (problem.is_local()) {
        problem.scheme = Scheme::rkl2;
        problem.scheme_reason =
            asked && !is_rkl2 ? fmt::format("{} serves only the spectral method", asked->text) : "the method is local";
        return;
    }
    if (is_rkl2) asked->refuse("rkl2 serves only the local methods, and domain.method is spectral");
    const auto obstacle = find_obstacle(model, equations, problem);
    problem.scheme = asked      ? static_cast<Scheme>(asked->choice(scheme_names))
                     : obstacle ? Scheme::etdrk4
                                : Scheme::strang;
    if (obstacle && problem.scheme == Scheme::strang)
        obstacle->first.refuse(
            fmt::format("time.scheme is strang, which cannot take this: {}; use etdrk4", obstacle->second));
    problem.scheme_reason =
        obstacle ? fmt::format("strang cannot take {}: {}", obstacle->first.path, obstacle->second)
        : asked
            ? "time.scheme asks for it"
            : "every term is pointwise, or a uniform factor times a derivative of the species itself along one axis";
}

void read_reaction_method(const Model::Time& time, FormulaReader& formulas, Problem& problem) {
    for (const auto& [set, usual] : {std::pair(time.reaction, "midpoint"), {time.substeps, "1"}}) {
        if (set && !problem.splits_reaction && set->text != usual)
            set->refuse(fmt::format("serves only strang, and the scheme is {}, since {}", problem.scheme_name(),
                                    problem.scheme_reason));
    }
    if (time.substeps)
        problem.substeps = static_cast<std::size_t>(formulas.integer(*time.substeps, 1, limits::substeps));
    if (!time.reaction) return;
    problem.reaction_method = static_cast<ReactionMethod>(time.reaction->choice(reaction_names));
    if (problem.reaction_method == ReactionMethod::stiff && problem.species.size() > limits::stiff_species)
        time.reaction->refuse(fmt::format("over the limit of {} species for 'stiff'", limits::stiff_species));
}

/// An exponential scheme leaves the pointwise terms to half steps of their own where they are those of a cell model.
void choose_reaction_steps(const Model& model, const std::vector<Equation>& equations, FormulaReader& formulas,
                           Problem& problem, const Problem* like) {
    std::vector<NodeId> rates;
    rates.reserve(equations.size());
    for (const Equation& equation : equations) rates.push_back(equation.rate);
    const std::vector<std::size_t> gates = find_gates(problem, rates);
    if (problem.scheme != Scheme::strang) {
        const auto is_spatial = [&](NodeId rate) { return problem.graph[rate].has_derivative(); };
        if (!problem.is_local() &&
            static_cast<std::size_t>(std::ranges::count_if(rates, is_spatial)) > limits::exponential_species) {
            model.species_entry.refuse(
                fmt::format("over the limit of {} species with derivatives for the etdrk schemes ({})",
                            limits::exponential_species, problem.scheme_reason));
        }
        const Model::Time& time = model.time;
        const bool is_asked =
            (time.reaction && time.reaction->text != "midpoint") || (time.substeps && time.substeps->text != "1");
        const auto gains_by_split = [&] {
            const std::vector<NodeId> slopes = varying_gate_slopes(problem, rates, gates);
            return (is_asked && (problem.is_local() || !slopes.empty())) || needs_exponential_gates(problem, slopes);
        };
        problem.splits_reaction =
            like != nullptr ? like->splits_reaction : rates.size() > limits::exponential_species || gains_by_split();
    }
    read_reaction_method(model.time, formulas, problem);
    for (const std::size_t s : gates)
        problem.species[s].is_gate =
            problem.splits_reaction && problem.reaction_method == ReactionMethod::midpoint && !model.species[s].linear;
}

/// Those of a linear equation are all its terms. Elsewhere a pointwise term may be outweighed by a nonlinear one.
void find_noise_damping(Problem& problem) {
    if (std::ranges::none_of(problem.species, [&](const Species& own) { return problem.has_additive_noise(own); }))
        return;
    bool is_weighted = false;
    for (Species& species : problem.species) {
        RateSplit whole = split_rate(problem, species.rate, species, LinearTerms::all);
        const bool is_linear = (problem.graph[whole.remainder].uses & uses_species) == 0;
        species.noise_damping = is_linear ? std::move(whole.terms) : species.terms;
        std::erase_if(species.noise_damping,
                      [&](const LinearTerm& term) { return !problem.graph[term.coefficient].is_constant(); });
        is_weighted = is_weighted || (problem.has_additive_noise(species) && !species.noise_damping.empty());
    }
    for (Species& species : problem.species) {
        if (!is_weighted) species.noise_damping.clear();
    }
}

/// `linear` moves the split, and leaves the equation as it is.
RateSplit split_as_given(const SourceText& linear, NodeId rate, FormulaReader& formulas, Problem& problem,
                         const Species& species) {
    const SourcedFormula given = formulas.read_for_kernels(linear, Place::rate);
    RateSplit split;
    formulas.at_source(given, [&] {
        Species unnoted = species;
        split = split_rate(problem, formulas.derivatives().rate(given.root(), unnoted), species, LinearTerms::all);
    });
    if ((problem.graph[split.remainder].uses & uses_species) != 0) {
        linear.refuse_at(0, fmt::format("must be linear with constant coefficients, and suit the boundary; {} is not",
                                        problem.print(split.remainder)));
    }
    split.remainder = (Formula{&problem.graph, rate} - Formula{&problem.graph, split.linear}).id;
    return split;
}

void split_equation(const Equation& equation, FormulaReader& formulas, Problem& problem, Species& species) {
    if (problem.is_local()) {
        species.linear = problem.graph.number(0);
        species.rate = species.remainder = equation.rate;
        return;
    }
    RateSplit split = equation.for_strang;
    if (problem.scheme != Scheme::strang) {
        const LinearTerms taken = problem.splits_reaction ? LinearTerms::derivatives : LinearTerms::all;
        formulas.at_source(equation.source, [&] { split = split_rate(problem, equation.rate, species, taken); });
        species.drops_nyquist = axes_of_variable_diffusion(problem.graph, split.remainder, species);
        if (const OptionalText& linear = equation.written.linear)
            split = split_as_given(*linear, equation.rate, formulas, problem, species);
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (problem.dealias == 1 && (problem.grid.has_walls(axis) || problem.grid.points.at(axis) % 2 != 0))
            species.drops_nyquist.at(axis) = false;
    }
    for (const LinearTerm& term : split.terms) {
        if (!std::isfinite(problem.value_at_start(term.coefficient))) {
            equation.source.source.refuse(
                fmt::format("the coefficient {} is not finite", problem.print(term.coefficient)));
        }
    }
    species.terms = std::move(split.terms);
    species.linear = split.linear;
    species.remainder = split.remainder;
    species.rate = (Formula{&problem.graph, split.linear} + Formula{&problem.graph, split.remainder}).id;
    if (problem.scheme != Scheme::strang && problem.step_control != StepControl::none && !equation.written.linear)
        species.stabilised = find_explicit_diffusion(problem, species);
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
        const bool moves = problem.is_local() ? problem.graph[equations[s].rate].has_derivative()
                                              : std::ranges::count(differentiated, species.value) > 0;
        if (std::ranges::any_of(species.walls(), &BoundaryCondition::has_value) && !moves) {
            const Model::Species& written = equations[s].written;
            written.fixed.entry.value_or(written.influx.entry.value_or(written.entry))
                .refuse("no rate holds a derivative of this species, so a wall cannot act on it");
        }
    }
}

}  // namespace

std::vector<NodeId> read_equations(const Model& model, FormulaReader& formulas, Problem& problem, const Problem* like) {
    std::vector<SourcedFormula> rates;
    std::vector<NodeId> initial_values, set_by_events;
    for (const Model::Species& written : model.species) {
        Species& species = problem.species[rates.size()];
        read_walls(model, written, formulas, problem, species);
        read_noise_and_cutoff(written, formulas, problem, species);
        initial_values.push_back(formulas.read(written.initial, Place::initial).root());
        rates.push_back(formulas.read_for_kernels(written.rate, Place::rate));
    }
    for (const Model::Event& event : model.events) {
        for (const SourceText& value : event.set) set_by_events.push_back(formulas.read(value, Place::event).root());
    }
    choose_method(model, formulas, rates, initial_values, set_by_events, problem);
    std::vector<Equation> equations;
    equations.reserve(rates.size());
    for (std::size_t s = 0; s < rates.size(); ++s)
        equations.push_back(read_equation(model.species[s], rates[s], formulas, problem, s));
    check_walls_matter(equations, problem);
    choose_scheme(model, equations, problem);
    choose_reaction_steps(model, equations, formulas, problem, like);
    std::vector<NodeId> written;
    for (std::size_t s = 0; s < equations.size(); ++s) {
        split_equation(equations[s], formulas, problem, problem.species[s]);
        written.push_back(equations[s].source.root());
    }
    if (problem.scheme == Scheme::strang) find_noise_damping(problem);
    if (problem.is_local()) find_stiff_terms(problem);
    return written;
}

}  // namespace dapple
