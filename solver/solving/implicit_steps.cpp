#include "solver/solving/implicit_steps.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include "solver/support/hash.hpp"

namespace dapple {

void ImplicitSteps::start_solve(const ProgramCall& call, Field solution) {
    engine_.apply(own_.right_side, call);
    krylov_.start(solution);
    ++solves_;
}

void ImplicitSteps::solve_directly(ProgramCall call, Field solution) {
    const ProgramId program = own_.solve_directly.value();
    call.arguments = plan_.programs[program].bind({solution}, call.arguments.numbers);
    engine_.apply(program, call);
    ++solves_;
}

void ImplicitSteps::add_first_stage(double to_rates, double to_solved) {
    engine_.apply(own_.add, {0, {.numbers = {to_rates, to_solved}}});
}

double ImplicitSteps::length_before_pole(double time) {
    constexpr double nearest_approach = 0.9;
    if (!own_.find_approach) return 1;
    engine_.apply(*own_.find_approach, {time, {.numbers = {0, 1}}});
    return std::min(1.0, nearest_approach / engine_.scalars()[own_.approach]);
}

bool ImplicitSteps::fail(std::size_t unknown, std::string_view what, double residual) {
    const std::size_t species = own_.unknowns[unknown];
    failure_ = {
        fmt::format("{} for {} {}", what, problem_.species[species].name,
                    std::isfinite(residual) ? fmt::format("stopped at a residual of {:.2g} of its size", residual)
                                            : "met a value that is not finite"),
        species};
    return false;
}

// Sources that cancel on paper leave a remainder of second order on a grid. The solve passes over that.
bool ImplicitSteps::check_balances(double time) {
    constexpr double least_share = 1e-4;
    if (own_.balances.empty()) return true;
    const Grid& grid = problem_.box();
    const auto points =
        static_cast<double>(*std::min_element(grid.points.begin(), grid.points.begin() + grid.dimensions));
    const double allowed = std::clamp((problem_.shape ? 16 : 2) / (points * points), least_share, 0.05);
    engine_.apply(own_.balance, {time});
    const std::vector<double> scalars = engine_.scalars();
    for (const auto& [species, net, gross] : own_.balances) {
        if (!(std::abs(scalars[net]) > allowed * scalars[gross]) || scalars[gross] == 0) continue;
        failure_ = {fmt::format("the equation of {0} has no solution: no wall holds {0}, so its sources must sum to 0, "
                                "and their mean is {1:.3g}. Hold it at a wall, or subtract the mean() of the source",
                                problem_.species[species].name, scalars[net]),
                    species, true};
        return false;
    }
    return true;
}

bool ImplicitSteps::solve_species(double time) {
    if (!problem_.has_algebraic_species()) return true;
    if (!check_balances(time) || !iterate_newton(time)) return false;
    engine_.apply(own_.centre);
    return true;
}

// A step counts if it shortens the next one, as the same preconditioner estimates that (Deuflhard 2004).
ImplicitSteps::NewtonStep ImplicitSteps::take_newton_step(double time, std::optional<std::size_t> alone,
                                                          double shortest) {
    using enum NewtonStep::End;
    constexpr int most_products = 2000;
    constexpr double of_other_species = 1e-4;
    const double goal = alone ? 1e-2 : is_single() ? 5e-7 : 1e-11, attainable = is_single() ? 1e-4 : 1e-7;
    const double tolerance = own_.is_linear && !is_single() ? 1e-10 : 1e-4;
    const double step = alone ? -static_cast<double>(*alone + 1) : 0;
    const ProgramCall call{time, {.numbers = {step}}};
    krylov_.prepare(time, step, 0);
    start_solve(call, own_.stages[0]);
    std::vector<double> sizes;
    for (std::size_t i = 0; i < own_.unknowns.size(); ++i)
        sizes.push_back(is_solved(i) && alone.value_or(i) == i ? std::max(krylov_.size(i), krylov_.estimate(i)) : 0);
    // One that is 0 by symmetry holds only the rounding of the others.
    const double least_size = of_other_species * std::ranges::max(sizes);
    const auto correction = [&] {
        KrylovSolver::Outcome found;
        for (std::size_t i = 0; i < sizes.size(); ++i) {
            const double own = krylov_.estimate(i);
            const double share = !std::isfinite(own) ? INFINITY : own > 0 ? own / std::max(sizes[i], least_size) : 0;
            if (is_solved(i) && alone.value_or(i) == i && share > found.error) found = {share, i};
        }
        return found;
    };
    const KrylovSolver::Outcome left = correction();
    if (left.error <= goal) return {converged, left};
    const KrylovSolver::Outcome solved =
        krylov_.iterate(std::clamp(0.1 * goal / left.error, tolerance, 0.1), most_products);
    if (!(solved.error < 1)) return {left.error <= attainable ? converged : unsolved, solved};
    for (double length = length_before_pole(time); length >= shortest; length /= 2) {
        add_first_stage(0, length);
        start_solve(call, own_.stages[1]);
        const double next = correction().error;
        if (next <= goal || (left.error <= attainable && next <= attainable && next > left.error / 2))
            return {converged, left};
        if (next < (1 - length / 4) * left.error) return {moved, left};
        // The preconditioner takes pointwise slopes from the state, so the old residual is weighed anew.
        add_first_stage(0, -length);
        engine_.apply(own_.right_side, call);
        add_first_stage(0, length);
        krylov_.start(own_.stages[1]);
        if (const double before = correction().error; before < INFINITY && next < (1 - length / 4) * before)
            return {moved, left};
        add_first_stage(0, -length);
    }
    return {stalled, left};
}

// A rough first guess of one species can spoil the correction of another. Then each is solved alone, in turn, as in
// Gummel's iteration.
bool ImplicitSteps::iterate_newton(double time) {
    using enum NewtonStep::End;
    constexpr int most_iterations = 200, most_alone = 30;
    constexpr double shortest = 1e-6, shortest_together = 0.1;
    int turns = !own_.is_linear && std::ranges::count_if(problem_.species, &Species::is_algebraic) > 1 ? 20 : 0;
    NewtonStep step{};
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
        step = take_newton_step(time, std::nullopt, turns > 0 ? shortest_together : shortest);
        if (step.end == converged) return true;
        if (step.end == moved) continue;
        if (turns-- == 0) break;
        for (std::size_t i = 0; i < own_.unknowns.size(); ++i) {
            for (int count = 0; is_solved(i) && count < most_alone; ++count) {
                if (take_newton_step(time, i, shortest).end != moved) break;
            }
        }
    }
    return fail(step.left.worst, step.end == unsolved ? "the linear solver" : "Newton's method", step.left.error);
}

// The error of a solve stays in the result, so it is held near the tolerance, as a share of the step's change.
bool ImplicitSteps::take_stages(const Substep& substep) {
    const auto& [start, end, length, noise] = substep;
    const bool is_controlled = problem_.step_control == StepControl::adaptive;
    const double epsilon = is_single() ? 0x1p-23 : 0x1p-52;
    const double tolerance = std::max(is_controlled ? std::min(5 * problem_.tolerance, 1e-3) : 1e-9, 32 * epsilon);
    const int most_products = is_controlled ? 300 : 2000;
    const double step = problem_.skips_transient ? length : rosenbrock_gamma * length;
    if (!own_.solve_directly) krylov_.prepare(start, step, std::min(epsilon / tolerance, 1.0));
    for (std::size_t number = 0; number < rosenbrock_stages.size(); ++number) {
        const auto& [is_at_end, trend, shifts, carried] = rosenbrock_stages.at(number);
        const ProgramArguments arguments{.numbers = {step, trend * length, shifts[0], shifts[1],
                                                     rosenbrock_gamma * carried[0], rosenbrock_gamma * carried[1],
                                                     rosenbrock_gamma * carried[2], noise ? 1.0 : 0.0}};
        const ProgramCall call{is_at_end ? end : start, arguments, noise ? length : 0, noise.value_or(0)};
        if (own_.solve_directly) {
            solve_directly(call, own_.stages.at(number));
        } else {
            start_solve(call, own_.stages.at(number));
            if (const KrylovSolver::Outcome solved = krylov_.iterate(tolerance, most_products); !solved.has_converged)
                return fail(solved.worst, "the linear solver", solved.error);
        }
        if (!problem_.skips_transient) continue;
        // Alone, the first stage is a step of backward Euler.
        add_first_stage(1, 1);
        return true;
    }
    engine_.apply(own_.finish);
    return true;
}

// Noise is a rate that is constant through a substep. That gives a wave its variance only if it decays little in one.
std::uint64_t ImplicitSteps::count_substeps(const Problem& problem, const Stretch& stretch, double fastest_rate) {
    constexpr double noisy_decay = 0.5;
    if (!stretch.is_noisy || !problem.has_noise()) return 1;
    return static_cast<std::uint64_t>(std::clamp(std::ceil(stretch.dt * fastest_rate / noisy_decay), 1.0, 1e15));
}

ImplicitSteps::Substep ImplicitSteps::substep(const Stretch& stretch, Step step, std::uint64_t number,
                                              std::uint64_t count) const {
    const auto share = [&](std::uint64_t taken) { return static_cast<double>(taken) / static_cast<double>(count); };
    Substep own{stretch.stage_time(step, share(number)), stretch.stage_time(step, share(number + 1)),
                stretch.dt * share(1)};
    if (stretch.is_noisy && problem_.has_noise())
        own.noise = static_cast<Step>(
            hash_combine(hash_combine(stretch.seed, static_cast<std::uint64_t>(step)), number) >> 16U);
    return own;
}

bool ImplicitSteps::react(const Stretch& stretch, Step step, std::size_t half) {
    if (!own_.reaction) return true;
    const double start = stretch.stage_time(step, 0), end = stretch.stage_time(step, 1);
    engine_.react(stretch, step, half);
    if (!own_.solve_directly || !problem_.has_algebraic_species()) return solve_species(half == 0 ? start : end);
    // The result of linear stages does not depend on the first values of the solved species.
    if (half == 1) solve_directly({end}, own_.stages[0]), add_first_stage(0, 1);
    return true;
}

void ImplicitSteps::centre() {
    if (!own_.solve_directly) engine_.apply(own_.centre);
}

void ImplicitSteps::close(const Stretch& stretch, Step step) {
    if (own_.close)
        engine_.apply(*own_.close,
                      {stretch.stage_time(step, 0), {.numbers = {stretch.are_halves ? 0 : 0.5}}, stretch.dt});
}

bool ImplicitSteps::take_step(const Stretch& stretch, Step step, double fastest_rate) {
    if (!react(stretch, step, 0)) return false;
    const std::uint64_t count = count_substeps(problem_, stretch, fastest_rate);
    for (std::uint64_t number = 0; number < count; ++number) {
        if (!take_stages(substep(stretch, step, number, count))) return false;
    }
    if (!react(stretch, step, 1) || !check_balances(stretch.stage_time(step, 1))) return false;
    centre();
    close(stretch, step);
    return true;
}

StepNotes ImplicitSteps::take(const Stretch& stretch, double fastest_rate) {
    StepNotes notes;
    notes.peaks.resize(problem_.species.size());
    for (Step step = stretch.first; step < stretch.first + stretch.count && !notes.has_fault(); ++step) {
        if (!take_step(stretch, step, fastest_rate)) {
            add_first_stage(NAN, NAN);
            return {step, {failure_.value().species}, std::move(notes.peaks)};
        }
        if (problem_.step_control == StepControl::adaptive) continue;
        const std::vector<double> scalars = engine_.scalars();
        for (std::size_t i = 0; i < own_.unknowns.size(); ++i) {
            const double change = scalars[own_.changes[i]];
            if (!std::isfinite(change)) return {step, {own_.unknowns[i]}, std::move(notes.peaks)};
            notes.peaks[own_.unknowns[i]].include({change, step});
        }
    }
    return notes;
}

}  // namespace dapple
