#include "solver/builder/equations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "solver/builder/held_rates.hpp"
#include "solver/builder/location_reader.hpp"
#include "solver/builder/walls.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/equations/stabiliser.hpp"
#include "solver/model/equations/switches.hpp"
#include "solver/model/equations/vanishing_noise.hpp"
#include "solver/model/local/stages.hpp"
#include "solver/model/membranes/exchange_stiffness.hpp"
#include "solver/model/membranes/locations.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {
namespace {

void check_switches(const SourcedFormula& rate, const FormulaReader& formulas, const Problem& problem) {
    formulas.at_source(rate, [&] { check_switches_can_be_located(problem, rate.root()); });
}

/// As parsed; their derivatives are resolved once the method is known.
void read_noise_and_cutoff(const Model::Species& written, FormulaReader& formulas, Problem& problem, Species& species) {
    species.noise = species.conserved_noise = species.cutoff = problem.graph.number(0);
    for (const auto& [text, formula] :
         {std::pair(&written.noise, &species.noise), {&written.conserved_noise, &species.conserved_noise}}) {
        if (!*text) continue;
        const SourcedFormula amplitude = formulas.read(**text, Place::rate);
        check_locations(amplitude, &species, formulas, problem);
        if (species.location.is_surface &&
            !split_at_surface(problem, {&problem.graph, amplitude.root()}).exchange.is(0))
            (*text)->refuse("the noise of a species on a surface cannot depend on one of a volume");
        *formula = amplitude.root();
        if (problem.clock.is_automatic && !problem.graph[*formula].is_number(0))
            (*text)->refuse("noise is drawn for each step, so it needs time.dt");
    }
    if (std::optional<Fluctuation> fluctuation = as_fluctuation(problem, problem.graph[species.value].index)) {
        formulas.read_for_kernels(written.noise.value_or(SourceText{}), Place::rate);
        problem.fluctuations.push_back(std::move(*fluctuation));
        species.fluctuates = true;
        species.noise = problem.graph.number(0);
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
    if (written.noise && !problem.graph[species.noise].is_number(0))
        species.noise = formulas.read_field(*written.noise, Place::rate);
    if (written.conserved_noise) species.conserved_noise = formulas.read_field(*written.conserved_noise, Place::rate);

    const Discretisation& space = discretisation_of(problem);
    Equation equation{written, rate, 0, {}};
    check_switches(equation.source, formulas, problem);
    check_held_rates(rate, &species, formulas, problem);
    formulas.at_source(equation.source, [&] {
        equation.rate = formulas.derivatives().rate(equation.source.root(), species);
        equation.for_strang = space.split(problem, equation.rate, species, LinearTerms::timed_derivatives);
    });
    if (const auto culprit = space.find_ill_posed(problem, equation.for_strang, index)) {
        equation.source.source.refuse(fmt::format(
            "{} makes the finest modes grow without bound; diffusion needs a coefficient that is not negative",
            *culprit));
    }
    return equation;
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
    if (problem.numerics.has_stages() || problem.numerics.is_implicit()) {
        species.linear = problem.graph.number(0);
        species.rate = species.remainder = equation.rate;
        return;
    }
    RateSplit split = equation.for_strang;
    if (problem.numerics.scheme != Scheme::strang) {
        const LinearTerms taken = problem.numerics.splits_reaction ? LinearTerms::derivatives : LinearTerms::all;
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
    if (problem.numerics.scheme != Scheme::strang && problem.step_control != StepControl::none &&
        !equation.written.linear)
        species.stabilised = find_explicit_diffusion(problem, species);
}

void check_walls_matter(const std::vector<Equation>& equations, const Problem& problem) {
    std::vector<NodeId> rates(equations.size());
    std::ranges::transform(equations, rates.begin(), &Equation::rate);
    const std::vector<bool> feels = discretisation_of(problem).feel_walls(problem, rates);
    for (std::size_t s = 0; s < equations.size(); ++s) {
        if (std::ranges::any_of(problem.species[s].walls(), &BoundaryCondition::has_value) && !feels[s]) {
            const Model::Species& written = equations[s].written;
            written.fixed.entry.value_or(written.influx.entry.value_or(written.entry))
                .refuse("no rate holds a derivative of this species, so a wall cannot act on it");
        }
    }
}

void check_solved_species(const Model& model, const std::vector<SourcedFormula>& rates, const Problem& problem) {
    const auto is_solved_for = [&](NodeId id) {
        return problem.graph[id].op == Op::species && problem.species[problem.graph[id].index].is_algebraic;
    };
    std::vector<NodeId> equations;
    for (std::size_t s = 0; s < rates.size(); ++s) {
        const Model::Species& written = model.species[s];
        std::vector<NodeId> formulas{rates[s].root()};
        for (const BoundaryCondition& wall : problem.species[s].walls()) {
            if (wall.has_value()) formulas.push_back(wall.value);
        }
        if (model.time.steady &&
            std::ranges::any_of(formulas, [&](NodeId id) { return (problem.graph[id].uses & uses_time) != 0; }))
            model.time.steady->refuse(
                fmt::format("the equation of {} depends on t, so no state stays; give a time", written.entry.key));
        if (!written.right_side) continue;
        for (const OptionalText& key : {written.linear, written.cutoff, written.noise, written.conserved_noise}) {
            if (key) key->refuse("serves only a species with a rate, and this one is solved for");
        }
        if (std::ranges::none_of(problem.graph.walk({rates[s].root()}), is_solved_for))
            rates[s].source.refuse("this equation holds no species that is solved for, so it cannot decide one");
        equations.insert(equations.end(), formulas.begin(), formulas.end());
    }
    const std::vector<NodeId> nodes = problem.graph.walk(equations);
    for (std::size_t s = 0; s < rates.size(); ++s) {
        if (problem.species[s].is_algebraic && std::ranges::count(nodes, problem.species[s].value) == 0)
            rates[s].source.refuse(
                fmt::format("no equation under 'solve' holds {}, so none can decide it", problem.species[s].name));
    }
}

}  // namespace

std::vector<NodeId> read_equations(const Model& model, FormulaReader& formulas, Problem& problem,
                                   NumericsChoice& choice) {
    std::vector<SourcedFormula> rates;
    std::vector<NodeId> initial_values, set_by_events;
    for (const Model::Species& written : model.species) {
        Species& species = problem.species[rates.size()];
        species.is_algebraic = written.right_side.has_value();
        read_walls(model, written, formulas, problem, species);
        read_noise_and_cutoff(written, formulas, problem, species);
        initial_values.push_back(formulas.read(written.initial, Place::initial).root());
        rates.push_back(formulas.rate_of(rates.size()));
        formulas.admit_to_kernels(rates.back());
        check_locations(rates.back(), &species, formulas, problem);
    }
    add_reactions_at_membranes(model, problem);
    for (const Model::Event& event : model.events) {
        for (const SourceText& value : event.set) set_by_events.push_back(formulas.read(value, Place::event).root());
    }
    check_solved_species(model, rates, problem);
    choice.choose_method(rates, initial_values, set_by_events);
    formulas.use(discretisation_of(problem).derivative_reader(problem));
    std::vector<Equation> equations;
    equations.reserve(rates.size());
    for (std::size_t s = 0; s < rates.size(); ++s)
        equations.push_back(read_equation(model.species[s], rates[s], formulas, problem, s));
    check_walls_matter(equations, problem);
    check_fluxes_reach_membranes(model, problem);
    choice.choose_scheme(equations);
    std::vector<NodeId> written;
    for (std::size_t s = 0; s < equations.size(); ++s) {
        split_equation(equations[s], formulas, problem, problem.species[s]);
        written.push_back(equations[s].source.root());
    }
    if (problem.numerics.scheme == Scheme::strang) find_noise_damping(problem);
    if (problem.numerics.has_stages() || problem.numerics.is_implicit()) find_stiff_terms(problem);
    find_stiff_exchanges(problem);
    return written;
}

}  // namespace dapple
