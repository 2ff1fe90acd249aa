#include "solver/builder/numerics_choice.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/invasion.hpp"
#include "solver/model/equations/locality.hpp"
#include "solver/model/equations/vanishing_noise.hpp"
#include "solver/model/limits.hpp"
#include "solver/model/spectral/taper.hpp"

namespace dapple {
namespace {

/// What only finite volumes can do.
std::optional<std::string> find_need(const Problem& problem) {
    if (problem.has_locations()) return "there are compartments or surfaces";
    if (problem.shape) return "the domain has a shape";
    if (problem.symmetry != Symmetry::none) return "the domain has a symmetry";
    for (const Species& species : problem.species) {
        for (const BoundaryCondition& wall : species.walls()) {
            if (wall.kind == BoundaryCondition::Kind::influx) return species.name + " has an influx";
            if (wall.kind == BoundaryCondition::Kind::outflow) return species.name + " flows out at a wall";
            if (wall.is_fixed() && !problem.graph[wall.value].is_constant())
                return species.name + " is held at a value that varies";
        }
    }
    return std::nullopt;
}

/// What only the spectral method can do.
std::optional<std::string> find_spectral_need(const Problem& problem, const std::vector<NodeId>& formulas) {
    if (problem.dealias < 1) return "domain.dealias";
    for (const NodeId id : problem.graph.walk(formulas)) {
        const Op op = problem.graph[id].op;
        if (op == Op::fraclap || op == Op::convolve) return fmt::format("{}()", describe(op).name);
    }
    for (const Species& species : problem.species) {
        if ((problem.graph[species.conserved_noise].uses & uses_species) != 0)
            return "conserved noise that depends on a species";
        if (problem.graph[species.noise].has_derivative() || problem.graph[species.conserved_noise].has_derivative())
            return "a derivative in the amplitude of noise";
    }
    return std::nullopt;
}

/// Whether more species move than the etdrk schemes take, and by terms that are beyond strang.
bool is_too_large_for_series(const Graph& graph, const std::vector<NodeId>& rates) {
    const auto moves = [&](NodeId id) { return graph[id].has_derivative(); };
    const auto is_field = [&](NodeId id) { return graph[id].is_field; };
    return static_cast<std::size_t>(std::ranges::count_if(rates, moves)) > limits::exponential_species &&
           std::ranges::any_of(graph.walk(rates), [&](NodeId id) {
               const Node& node = graph[id];
               return (node.op == Op::multiply || node.op == Op::divide) && moves(id) &&
                      std::ranges::all_of(node.operands, is_field);
           });
}

bool is_local_scheme(const OptionalText& scheme) { return scheme && (scheme->text == "rkl2" || scheme->text == "rk4"); }

/// The first reason why strang cannot be used, and the key that holds it.
std::optional<std::pair<SourceText, std::string>> find_obstacle(const Model& model,
                                                                const std::vector<Equation>& equations,
                                                                const Problem& problem) {
    constexpr const char* not_for_strang = "it serves only the etdrk schemes";
    if (problem.dealias < 1) return {{model.domain.dealias, not_for_strang}};
    for (std::size_t s = 0; s < equations.size(); ++s) {
        const bool is_held = std::ranges::any_of(problem.species[s].walls(), &BoundaryCondition::is_fixed);
        for (const OptionalText& key :
             {model.species[s].linear, is_held ? model.species[s].fixed.entry : std::nullopt}) {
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

}  // namespace

void NumericsChoice::refuse_ambiguous_drifts(const std::vector<SourcedFormula>& rates) const {
    for (std::size_t s = 0; s < rates.size(); ++s) {
        const std::optional<NodeId> drift = find_ambiguous_drift(problem_, problem_.species[s], rates[s].root());
        if (!drift) continue;
        formulas_.refuse(rates[s], *drift,
                         fmt::format("this drift varies, and its speed at a no-flux wall is not zero, so it may be "
                                     "meant to pass or to pile up. To let it pass, make that wall outflow, in "
                                     "domain.boundary or under 'fixed'; to keep {0} in, write the term as a flux, such "
                                     "as ddx(v*{0})",
                                     problem_.species[s].name));
    }
}

/// Not if the model has changed so that it cannot serve, or now asks for something else.
bool NumericsChoice::may_keep_method(bool needs_volumes, bool needs_series) const {
    const Numerics& earlier = earlier_.numerics;
    const OptionalText &method = model_.domain.method, &scheme = model_.time.scheme;
    const bool is_spectral = earlier.method == Method::spectral;
    return earlier_.keeps_method && (!needs_volumes || earlier.method == Method::finite_volume) &&
           (!needs_series || is_spectral) &&
           (earlier.method != Method::finite_difference || !has_held_wall(problem_)) &&
           (method ? method->text == earlier.method_name() : !is_spectral || !is_local_scheme(scheme));
}

std::optional<std::string> take_method(const std::optional<Ground>& ground, Numerics& numerics) {
    const std::string& need = numerics.spectral_need;
    const bool is_taken = ground && need.empty();
    numerics.method = is_taken ? ground->method : Method::spectral;
    numerics.local_until = is_taken ? ground->until : INFINITY;
    numerics.method_reason = is_taken ? ground->reason : ground ? need + " needs it" : "nothing needs a local one";
    if (is_taken || !ground || ground->kind == Ground::Kind::other) return std::nullopt;
    const bool is_invasion = ground->kind == Ground::Kind::invasion;
    // The tails of fraclap() fall as a power, and stay far above rounding.
    if (is_invasion && need == "fraclap()") return std::nullopt;
    return fmt::format(
        "{}, and no local method takes {}. {}, set domain.method: spectral", ground->reason, need,
        is_invasion
            ? "Give it a cutoff, such as 1e-12 in double precision; for a run that ends before rounding has grown"
            : "Smooth the diffusivity over three points or more; to accept errors of first order beside it");
}

void NumericsChoice::choose_by_state(const std::vector<NodeId>& initial_values) {
    MethodJudge judge(problem_);
    const std::optional<Ground> ground =
        judge.can_find() ? judge.judge_new(StateSample::of_formulas(judge.problem(), initial_values), initial_values)
                         : std::nullopt;
    if (const auto refusal = take_method(ground, numerics_)) model_.species_entry.refuse(*refusal);
}

void NumericsChoice::choose_method(const std::vector<SourcedFormula>& rates, const std::vector<NodeId>& initial_values,
                                   const std::vector<NodeId>& other_formulas) {
    if (!earlier_.keeps_method) refuse_ambiguous_drifts(rates);
    std::vector<NodeId> roots(rates.size()), all = other_formulas;
    std::ranges::transform(rates, roots.begin(), &SourcedFormula::root);
    all.insert(all.end(), roots.begin(), roots.end());
    all.insert(all.end(), initial_values.begin(), initial_values.end());
    const std::optional<std::string> need = find_need(problem_), spectral_need = find_spectral_need(problem_, all);
    const Species* counts = find_moving_counts(problem_, roots);
    const bool is_large = !spectral_need && is_too_large_for_series(problem_.graph, roots);
    for (std::size_t s = 0; s < roots.size(); ++s) problem_.species[s].written_rate = roots[s];
    numerics_.spectral_need = spectral_need.value_or("");
    numerics_.signed_species = earlier_.numerics.signed_species;
    if (may_keep_method(need.has_value(), spectral_need.has_value())) {
        numerics_.local_until = earlier_.numerics.local_until;
        numerics_.method = earlier_.numerics.method;
        numerics_.method_reason = earlier_.numerics.method_reason;
        numerics_.is_method_asked = earlier_.numerics.is_method_asked;
    } else if (const OptionalText& asked = model_.domain.method) {
        numerics_.method = static_cast<Method>(asked->choice(method_names));
        numerics_.method_reason = "domain.method asks for it";
        numerics_.is_method_asked = true;
        if (need && numerics_.method != Method::finite_volume)
            asked->refuse(fmt::format("only finite-volume can serve, since {}", *need));
        if (numerics_.method == Method::finite_difference && has_held_wall(problem_))
            asked->refuse("finite-difference takes no held wall; use finite-volume");
    } else if (need || is_local_scheme(model_.time.scheme)) {
        numerics_.method = Method::finite_volume;
        numerics_.method_reason = need.value_or("time.scheme asks for it");
        numerics_.is_method_asked = !need;
    } else if (counts != nullptr) {
        numerics_.method = Method::finite_volume;
        numerics_.method_reason =
            counts->name + " fluctuates, and the ripples of a series would seed it where it is absent";
        if (spectral_need)
            model_.species_entry.refuse(fmt::format(
                "{}; but no local method takes {}. If it is plentiful everywhere, set domain.method: spectral",
                numerics_.method_reason, *spectral_need));
    } else if (is_large) {
        numerics_.method = Method::finite_volume;
        numerics_.method_reason =
            fmt::format("over {} species move with coefficients that vary", limits::exponential_species);
    } else {
        choose_by_state(initial_values);
    }
    numerics_.is_method_open = !need && counts == nullptr && !is_large && !numerics_.is_method_asked;
    if (is_local() && spectral_need)
        model_.species_entry.refuse(fmt::format("{} needs the spectral method, and this is {}, since {}",
                                                *spectral_need, numerics_.method_name(), numerics_.method_reason));
}

void NumericsChoice::choose_spectral_scheme(const std::vector<Equation>& equations) {
    const OptionalText& asked = model_.time.scheme;
    const auto obstacle = find_obstacle(model_, equations, problem_);
    const Numerics& earlier = earlier_.numerics;
    if (earlier_.keeps_scheme && !earlier.has_stages() && !earlier.is_implicit() &&
        (!obstacle || earlier.scheme != Scheme::strang) && (!asked || asked->text == earlier.scheme_name())) {
        numerics_.scheme = earlier.scheme;
        numerics_.scheme_reason = earlier.scheme_reason;
        numerics_.is_scheme_asked = earlier.is_scheme_asked;
        return;
    }
    numerics_.scheme = asked      ? static_cast<Scheme>(asked->choice(scheme_names))
                       : obstacle ? Scheme::etdrk4
                                  : Scheme::strang;
    numerics_.is_scheme_asked = asked.has_value();
    if (is_local_scheme(asked))
        asked->refuse(asked->text + " serves only the local methods, and domain.method is spectral");
    if (obstacle && numerics_.scheme == Scheme::strang)
        obstacle->first.refuse(
            fmt::format("time.scheme is strang, which cannot take this: {}; use etdrk4", obstacle->second));
    numerics_.scheme_reason =
        obstacle ? fmt::format("strang cannot take {}: {}", obstacle->first.path, obstacle->second)
        : asked
            ? "time.scheme asks for it"
            : "every term is pointwise, or a uniform factor times a derivative of the species itself along one axis";
}

// A scheme that serves only the spectral method gives way to the local one of its order.
void NumericsChoice::choose_local_scheme() {
    const OptionalText& asked = model_.time.scheme;
    const Numerics& earlier = earlier_.numerics;
    if (earlier_.keeps_scheme && earlier.has_stages() &&
        (!is_local_scheme(asked) || asked->text == earlier.scheme_name())) {
        numerics_.scheme = earlier.scheme;
        numerics_.scheme_reason = earlier.scheme_reason;
        numerics_.is_scheme_asked = earlier.is_scheme_asked;
        return;
    }
    const Scheme named = asked ? static_cast<Scheme>(asked->choice(scheme_names)) : Scheme::rkl2;
    if (named == Scheme::rk4 && problem_.has_noise()) asked->refuse("rk4 takes no noise; use rkl2");
    const bool is_fourth_order = named == Scheme::rk4 || (named == Scheme::etdrk4 && !problem_.has_noise());
    numerics_.scheme = is_fourth_order ? Scheme::rk4 : Scheme::rkl2;
    numerics_.is_scheme_asked = is_local_scheme(asked);
    numerics_.scheme_reason = !asked                      ? "the method is local"
                              : numerics_.is_scheme_asked ? "time.scheme asks for it"
                                                          : asked->text + " serves only the spectral method";
}

bool NumericsChoice::is_scheme_open() const {
    return problem_.clock.is_automatic && !model_.time.scheme && problem_.dealias >= 1 &&
           model_.decomposition.text != "halo" &&
           std::ranges::none_of(model_.species, [](const auto& own) { return own.linear.has_value(); });
}

bool NumericsChoice::can_turn_implicit() const {
    return is_scheme_open() && model_.species.size() <= limits::implicit_species && problem_.fluctuations.empty();
}

/// Not in a model that may come to an invasion, which rules implicit steps out; nor in a run that has begun otherwise.
bool NumericsChoice::leaves_stiffness_to_implicit() const {
    return model_.time.reaction && model_.time.reaction->text == "stiff" && can_turn_implicit() &&
           !(earlier_.keeps_scheme && earlier_.numerics.reaction_method == ReactionMethod::stiff) &&
           !may_invade(problem_);
}

// etdrk4 stands in for strang only where it needs no help: no stabiliser, and no half steps of the reaction.
std::vector<Scheme> NumericsChoice::open_schemes(const std::vector<Equation>& equations) const {
    std::vector<Scheme> schemes{is_local()                                   ? Scheme::rkl2
                                : find_obstacle(model_, equations, problem_) ? Scheme::etdrk4
                                                                             : Scheme::strang};
    const auto is_steady = [&](const Equation& equation) {
        return std::ranges::all_of(equation.for_strang.terms, [&](const LinearTerm& term) {
            return problem_.graph[term.coefficient].is_constant();
        });
    };
    std::vector<NodeId> rates(equations.size());
    std::ranges::transform(equations, rates.begin(), &Equation::rate);
    if (schemes[0] == Scheme::strang && rates.size() <= limits::exponential_species && !problem_.has_noise() &&
        !model_.time.substeps && (!model_.time.reaction || leaves_stiffness_to_implicit()) &&
        std::ranges::all_of(equations, is_steady) &&
        !needs_exponential_gates(problem_, varying_gate_slopes(problem_, rates, find_gates(problem_, rates))))
        schemes.push_back(Scheme::etdrk4);
    if (can_turn_implicit()) schemes.push_back(Scheme::implicit);
    return schemes;
}

bool NumericsChoice::choose_implicit(const std::vector<Equation>& equations) {
    const Model::Time& time = model_.time;
    const auto solved = std::ranges::find_if(problem_.species, &Species::is_algebraic);
    const std::string need = solved != problem_.species.end() ? solved->name + " is solved for"
                             : time.steady                    ? "time.end is steady"
                                                              : "";
    const bool is_asked = time.scheme && static_cast<Scheme>(time.scheme->choice(scheme_names)) == Scheme::implicit;
    if (time.scheme && !is_asked && !need.empty())
        time.scheme->refuse(fmt::format("only implicit can serve, since {}", need));
    if (is_scheme_open() && need.empty()) numerics_.open_schemes = open_schemes(equations);
    const bool is_kept = std::ranges::count(numerics_.open_schemes, Scheme::implicit) > 0 && earlier_.keeps_scheme &&
                         earlier_.numerics.is_implicit();
    if (!is_asked && need.empty() && !is_kept) return false;

    numerics_.scheme = Scheme::implicit;
    numerics_.is_scheme_asked = is_asked;
    numerics_.scheme_reason = is_kept ? earlier_.numerics.scheme_reason : is_asked ? "time.scheme asks for it" : need;
    const auto refuse = [&](const SourceText& key, std::string_view what) {
        key.refuse(fmt::format("implicit steps take no {}, and the scheme is implicit, since {}", what,
                               numerics_.scheme_reason));
    };
    if (!problem_.fluctuations.empty()) refuse(model_.species_entry, "noise that vanishes with its species");
    if (problem_.dealias < 1) refuse(model_.domain.dealias, "dealiasing");
    if (model_.decomposition.text == "halo" && !is_local()) refuse(model_.decomposition, "tapered halos");
    choose_implicit_split(equations);
    return true;
}

// The many local species of a cell model would make each block of the system large, so their reaction takes half steps
// of its own. It must not read a species that is solved for, which would lag behind.
void NumericsChoice::choose_implicit_split(const std::vector<Equation>& equations) {
    std::vector<NodeId> rates(equations.size()), reactions;
    std::ranges::transform(equations, rates.begin(), &Equation::rate);
    std::size_t unknowns = 0;
    for (std::size_t s = 0; s < rates.size(); ++s) {
        const bool is_algebraic = problem_.species[s].is_algebraic;
        if (is_algebraic || problem_.graph[rates[s]].has_derivative()) ++unknowns;
        if (!is_algebraic) reactions.push_back(split_pointwise(problem_.graph, rates[s]).pointwise.id);
    }
    const bool can_split =
        unknowns > 0 && problem_.locations.readings.empty() && !model_.time.steady &&
        std::ranges::none_of(problem_.graph.walk(reactions), [&](NodeId id) {
            return problem_.graph[id].op == Op::species && problem_.species[problem_.graph[id].index].is_algebraic;
        });
    numerics_.splits_reaction = can_split && rates.size() > limits::implicit_species;
    if ((numerics_.splits_reaction ? unknowns : rates.size()) > limits::implicit_species)
        model_.species_entry.refuse(
            fmt::format("over the limit of {} species in the system of an implicit step, which is needed since {}",
                        limits::implicit_species, numerics_.scheme_reason));
    if (!numerics_.splits_reaction) return;
    if (model_.time.substeps)
        numerics_.substeps =
            static_cast<std::size_t>(formulas_.integer(*model_.time.substeps, 1, limits::implicit_substeps));
    for (const std::size_t s : find_gates(problem_, rates)) problem_.species[s].is_gate = true;
}

void NumericsChoice::choose_scheme(const std::vector<Equation>& equations) {
    if (choose_implicit(equations)) return;
    is_local() ? choose_local_scheme() : choose_spectral_scheme(equations);
    choose_reaction_steps(equations);
    // Splitting is of second order, and for that rkl2 is the cheaper.
    if (numerics_.scheme == Scheme::rk4 && numerics_.splits_reaction && !numerics_.is_scheme_asked)
        numerics_.scheme = Scheme::rkl2;
}

/// An exponential scheme leaves the pointwise terms to half steps of their own where they are those of a cell model.
void NumericsChoice::choose_reaction_steps(const std::vector<Equation>& equations) {
    const Model::Time& time = model_.time;
    if (time.substeps)
        numerics_.substeps = static_cast<std::size_t>(formulas_.integer(*time.substeps, 1, limits::substeps));
    if (time.reaction) numerics_.reaction_method = static_cast<ReactionMethod>(time.reaction->choice(reaction_names));
    if (numerics_.reaction_method == ReactionMethod::stiff && leaves_stiffness_to_implicit())
        numerics_.reaction_method = ReactionMethod::midpoint;
    const OptionalText asked = numerics_.reaction_method != ReactionMethod::midpoint ? time.reaction
                               : numerics_.substeps != 1                             ? time.substeps
                                                                                     : std::nullopt;
    std::vector<NodeId> rates(equations.size());
    std::ranges::transform(equations, rates.begin(), &Equation::rate);
    const std::vector<std::size_t> gates = find_gates(problem_, rates);
    if (numerics_.scheme != Scheme::strang) {
        const auto is_spatial = [&](NodeId rate) { return problem_.graph[rate].has_derivative(); };
        if (!is_local() &&
            static_cast<std::size_t>(std::ranges::count_if(rates, is_spatial)) > limits::exponential_species) {
            model_.species_entry.refuse(
                fmt::format("over the limit of {} species with derivatives for the etdrk schemes ({})",
                            limits::exponential_species, numerics_.scheme_reason));
        }
        const auto gains_by_split = [&] {
            const std::vector<NodeId> slopes = varying_gate_slopes(problem_, rates, gates);
            return (asked && (is_local() || !slopes.empty())) || needs_exponential_gates(problem_, slopes);
        };
        const Numerics& earlier = earlier_.numerics;
        const bool keeps = earlier_.keeps_split && earlier.scheme == numerics_.scheme &&
                           earlier.reaction_method == numerics_.reaction_method &&
                           earlier.substeps == numerics_.substeps;
        numerics_.splits_reaction =
            rates.size() > limits::exponential_species || (keeps ? earlier.splits_reaction : gains_by_split());
    }
    // What a surface gains from a volume must be taken in the same stages as what the volume loses.
    if (!problem_.locations.readings.empty()) {
        numerics_.splits_reaction = false;
        if (asked) asked->refuse("the reaction cannot be split off where a surface exchanges with a volume");
    }
    if (asked && !numerics_.splits_reaction)
        asked->refuse(
            fmt::format("serves only a reaction that is split off, as under strang, and the scheme is {}, since {}",
                        numerics_.scheme_name(), numerics_.scheme_reason));
    if (asked && numerics_.reaction_method == ReactionMethod::stiff && problem_.species.size() > limits::stiff_species)
        asked->refuse(fmt::format("over the limit of {} species for 'stiff'", limits::stiff_species));
    for (const std::size_t s : gates)
        problem_.species[s].is_gate = numerics_.splits_reaction &&
                                      numerics_.reaction_method == ReactionMethod::midpoint &&
                                      !model_.species[s].linear;
}

void NumericsChoice::choose_decomposition() {
    const bool has_halos = model_.decomposition.choice({"transpose", "halo"}) == 1;
    const auto width = formulas_.integer(model_.halo_width, limits::least_halo_width, limits::halo_width);
    // Noise is weighted mode by mode, which takes whole lines.
    if (!has_halos || is_local() ||
        std::ranges::any_of(problem_.species, [](const Species& own) { return !own.noise_damping.empty(); }))
        return;
    numerics_.halo_width = static_cast<std::size_t>(width);
    if (const auto obstacle = obstacle_to_halo(problem_))
        model_.decomposition.refuse(fmt::format("halo cannot treat {}; 'transpose' takes everything", *obstacle));
}

}  // namespace dapple
