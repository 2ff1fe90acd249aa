#include "solver/sensitivity/adjoint.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <numeric>
#include "solver/sensitivity/smoothness.hpp"
#include "solver/support/slow_work.hpp"
#include "solver/support/stopwatch.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

/// Over which the host differences its coefficients, in double precision. That leaves an error near 1e-9.
double nudge_of(double value) { return value == 0 ? 1e-6 : 1e-4 * std::abs(value); }

std::size_t place_among(const std::string& name, const std::vector<std::string>& known, const char* kind) {
    const auto found = std::ranges::find(known, name);
    if (found == known.end()) throw InputError(fmt::format("'{}' is no {}{}", name, kind, advice_among(name, known)));
    return static_cast<std::size_t>(found - known.begin());
}

double greatest_among(const std::vector<double>& values) {
    Bounds bounds;
    bounds.include(values);
    return std::max(bounds.magnitude(), 0.0);
}

double length_of(const std::vector<double>& values) {
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

std::vector<double> difference_of(std::vector<double> a, const std::vector<double>& b) {
    std::ranges::transform(a, b, a.begin(), std::minus());
    return a;
}

bool reads_extreme_in_time(const Problem& problem, const std::vector<NodeId>& outputs) {
    const std::vector<NodeId> nodes = problem.graph.walk(outputs);
    return std::ranges::any_of(problem.histories, [&](const History& history) {
        return (history.op == Op::time_maximum || history.op == Op::time_minimum) &&
               std::ranges::count(nodes, problem.species[history.record].value) > 0;
    });
}

}  // namespace

Adjoint::Adjoint(std::vector<std::string> by, std::vector<Observed> observed)
    : by_(std::move(by)), observed_(std::move(observed)) {}

Adjoint::Target Adjoint::find_target(const Simulation& simulation, const std::string& name) {
    const Problem& problem = simulation.problem();
    const std::string rest = name.substr(name.find('.') + 1);
    if (name.starts_with("initial.")) {
        const std::size_t species = place_among(rest, problem.own_names(), "species");
        if (problem.species[species].location.is_surface)
            throw InputError(
                fmt::format("there is no gradient by {}, which lies on a surface; write it with parameters", name));
        return {Target::Kind::initial, species};
    }
    if (!name.starts_with("inputs."))
        return {Target::Kind::parameter,
                place_among(name.starts_with("parameters.") ? rest : name, names_of(problem.parameters), "parameter")};
    return {Target::Kind::input, place_among(rest, simulation.input_names(), "input that is a field")};
}

void Adjoint::check(const Simulation& simulation, Listener& listener) {
    Problem problem = simulation.problem();
    std::vector<NodeId> outputs;
    for (const auto& [name, is_column] : observed_) {
        std::vector<NamedFormula> known = is_column ? problem.diagnostics : problem.output_fields;
        for (const Species& species : is_column ? std::span<const Species>() : problem.own_species())
            known.insert(known.begin(), {species.name, species.value});
        outputs.push_back(
            known[place_among(name, names_of(known), is_column ? "diagnostic" : "species or output field")].formula);
        check_output_is_smooth(problem, name, outputs.back());
    }
    // The slope of an extreme is taken at the nearest step, which a halving often keeps, so it only seems settled.
    constexpr Step for_extremes = 64;
    least_refinement_ = reads_extreme_in_time(problem, outputs) ? for_extremes : 1;
    if (by_.empty()) throw InputError("name at least one parameter, input or initial field to take the gradient by");
    targets_.clear();
    for (const std::string& name : by_) {
        const auto [kind, number] = targets_.emplace_back(find_target(simulation, name));
        if (kind != Target::Kind::parameter) continue;
        const double value = problem.graph[problem.parameters[number].formula].value;
        check_parameter_moves(problem, simulation.assigned_parameters(), problem.parameters[number].name,
                              value + nudge_of(value));
    }
    find_directions(simulation);
    auto moved = varied_.parameters.begin();
    for (std::size_t i = 0; i < by_.size(); ++i) {
        std::vector<NodeId> leaves;
        if (targets_[i].kind == Target::Kind::input)
            leaves.push_back(problem.graph.leaf(Op::input, static_cast<std::uint32_t>(targets_[i].number)));
        for (const std::size_t parameter :
             targets_[i].kind == Target::Kind::parameter ? *moved++ : std::vector<std::size_t>{})
            leaves.push_back(problem.parameters[parameter].formula);
        check_run_is_smooth(problem, outputs, by_[i], leaves, listener);
    }
}

void Adjoint::find_directions(const Simulation& simulation) {
    const Problem& problem = simulation.problem();
    varied_ = {};
    parameters_ = parameter_values(problem);
    for (const auto& [kind, number] : targets_) {
        if (kind == Target::Kind::input && std::ranges::count(varied_.inputs, number) == 0)
            varied_.inputs.push_back(number);
        if (kind != Target::Kind::parameter) continue;
        const double value = parameters_[number], nudge = nudge_of(value);
        const auto at = [&, own = number](double there) {
            ParameterValues assigned = simulation.assigned_parameters();
            assigned[problem.parameters[own].name] = there;
            return parameters_under(problem, assigned);
        };
        const double near = nudge / 16;
        std::vector<double> slopes = difference_of(at(value + near), at(value - near));
        std::vector<std::size_t>& moved = varied_.parameters.emplace_back();
        for (std::size_t i = 0; i < slopes.size(); ++i) {
            if (slopes[i] != 0) moved.push_back(i);
            parameters_.push_back(slopes[i] / slopes[number]);
        }
        parameters_.push_back(nudge);
    }
}

Reversal& Adjoint::reversal_for(const Tape& tape, const Simulation& simulation, Listener& listener) {
    if (!reversal_ || !reversal_->serves(tape, varied_)) {
        reversal_.reset();
        const SlowWorkNote slow(listener, building_kernels);
        const Stopwatch building;
        reversal_ = std::make_unique<Reversal>(tape, simulation.placement().assignments[0], varied_, observed_);
        building_seconds_ += building.seconds();
    }
    reversal_->take_values(tape, parameters_);
    return *reversal_;
}

Adjoint::Sweep Adjoint::sweep(Simulation& simulation, std::span<const Seed> seeds, Listener& listener) {
    const Course& course = simulation.course();
    const Step refinement = std::max<Step>(refinement_, 1);
    const int halvings = std::countr_zero(static_cast<std::uint64_t>(refinement));
    const std::vector<Tape> tapes = tapes_of(course, seeds, refinement, simulation.is_steady() ? 2 * halvings : 0);
    const bool reads_fields = tapes.size() > 1 ||
                              std::ranges::count(targets_, Target::Kind::initial, &Target::kind) > 0 ||
                              std::ranges::count(observed_, false, &Observed::is_column) > 0;
    std::vector<Reversal::Task> tasks;
    for (const Tape& tape : tapes) {
        HostState start =
            tasks.empty() ? HostState{} : reversal_for(tasks.back().tape, simulation, listener).take(tasks.back());
        tasks.push_back({tape, seeds, course.given_fields, listener, reads_fields, std::move(start)});
    }
    Reversal::Result all = reversal_for(tapes.back(), simulation, listener).undo(tasks.back(), {});
    for (tasks.pop_back(); !tasks.empty(); tasks.pop_back()) {
        Reversal::Result part = reversal_for(tasks.back().tape, simulation, listener).undo(tasks.back(), all.weights);
        all.weights = std::move(part.weights);
        for (std::size_t i = 0; i < all.sums.size(); ++i)
            std::ranges::transform(all.sums[i], part.sums[i], all.sums[i].begin(), std::plus());
        all.values.insert(all.values.end(), part.values.begin(), part.values.end());
        all.size = std::max(all.size, part.size);
    }
    Gradient gradient;
    std::size_t variation = 0;
    for (const auto& [kind, number] : targets_) {
        const auto input = static_cast<std::size_t>(std::ranges::find(varied_.inputs, number) - varied_.inputs.begin());
        gradient.push_back(
            kind == Target::Kind::initial
                ? all.weights[number]
                : all.sums[kind == Target::Kind::input ? varied_.parameters.size() + input : variation++]);
        if (!std::ranges::all_of(gradient.back(), [](double slope) { return std::isfinite(slope); }))
            throw Divergence(
                fmt::format("the gradient by {} is not finite. A formula may have no slope on the way, as a root has "
                            "none at 0; or the run is chaotic",
                            by_[gradient.size() - 1]));
    }
    return {std::move(gradient), std::move(all)};
}

// A slope that is 0 by symmetry never settles, so one that could change the sum by less than a small share counts as
// that.
double Adjoint::change_between(const Sweep& coarse, const Sweep& fine, const Simulation& simulation) const {
    constexpr double small_share = 1e-2;
    double change = 0;
    for (std::size_t i = 0; i < targets_.size(); ++i) {
        const auto [kind, number] = targets_[i];
        const double scale = kind == Target::Kind::parameter ? std::abs(parameters_[number])
                             : kind == Target::Kind::input
                                 ? length_of(simulation.input(simulation.problem().inputs[number].name))
                                 : length_of(fine.last.end[number]);
        const double size =
            std::max(length_of(fine.gradient[i]), small_share * fine.last.size / (scale > 0 ? scale : 1));
        if (size > 0) change = std::max(change, length_of(difference_of(fine.gradient[i], coarse.gradient[i])) / size);
    }
    return change;
}

void Adjoint::compare_with_run(const Sweep& found, Simulation& simulation, std::span<const Seed> seeds, double allowed,
                               Listener& listener) const {
    const auto complain = [&](const std::string& name, double share) {
        if (share > allowed)
            listener.warn_once(fmt::format(
                "the gradient's own steps lead to a value of {} that differs from the run's by {:.1g} of its size, "
                "so it is at best that accurate",
                name, share));
    };
    // A species that has died away is compared with the others.
    double greatest = 0;
    const std::span<const Species> own = simulation.problem().own_species();
    for (std::size_t s = 0; s < own.size() && !found.last.end.empty(); ++s)
        greatest = std::max(greatest, greatest_among(found.last.end[s]));
    for (std::size_t s = 0; s < own.size() && greatest > 0; ++s)
        complain(own[s].name, greatest_among(difference_of(simulation.field(own[s].name), found.last.end[s])) /
                                  std::max(greatest_among(found.last.end[s]), 1e-3 * greatest));
    for (const auto& [seed, value] : found.last.values) {
        const Seed& given = seeds[seed];
        const double size = std::max(std::abs(value), 1e-3 * found.last.size / std::abs(given.weights[0]));
        if (size > 0) complain(observed_[given.observed].name, std::abs(value - given.value) / size);
    }
}

Adjoint::Gradient Adjoint::gradient(Simulation& simulation, std::vector<Seed> seeds, Listener& listener,
                                    bool is_tested) {
    constexpr Step most_refinement = 256;
    if (targets_.empty()) check(simulation, listener);
    find_directions(simulation);
    std::ranges::stable_sort(seeds, std::less(), &Seed::moment);
    const Problem& problem = simulation.problem();
    const std::vector<Course::Leg>& legs = simulation.course().legs;
    const bool is_controlled =
        std::any_of(legs.begin() + 1, legs.end(), [](const Course::Leg& leg) { return leg.is_controlled; });
    if (is_controlled && problem.has_noise())
        throw InputError(
            "with noise, a gradient needs a time.dt that is safe throughout, since other steps draw other numbers");
    const double rounding = problem.precision == Precision::float32 ? 1e-3 : 1e-7;
    const bool tests = is_controlled && (is_tested || refinement_ == 0);
    if (tests) refinement_ = std::max(refinement_ / 2, least_refinement_);
    Sweep found = sweep(simulation, seeds, listener);
    // Of a method of second order, the error that is left is a third of the change.
    for (double change = INFINITY; tests && change > std::max(3 * problem.tolerance, rounding / 100);) {
        if (refinement_ == most_refinement) {
            listener.warn(
                fmt::format("the gradient still changes by {:.1g} of its size as the steps are halved", change));
            break;
        }
        refinement_ *= 2;
        Sweep finer = sweep(simulation, seeds, listener);
        change = change_between(found, finer, simulation);
        found = std::move(finer);
    }
    compare_with_run(found, simulation, seeds, std::max(rounding, is_controlled ? 100 * problem.tolerance : 0),
                     listener);
    return std::move(found.gradient);
}

}  // namespace dapple
