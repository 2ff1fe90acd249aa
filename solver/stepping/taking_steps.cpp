// Where the Integrator's steps are taken: by the engine's cycle, or by the host's solves.
#include <fmt/format.h>
#include "solver/solving/implicit_steps.hpp"
#include "solver/stepping/integrator.hpp"

namespace dapple {

double Integrator::rate_for_noise() const {
    return plan_.implicit && problem_.has_noise() ? fastest_stage_rate(problem_, bounds_) + state_.stiffness : 0;
}

StepNotes Integrator::take_steps(const Stretch& stretch, bool closes) {
    if (!plan_.implicit) return engine_.advance(stretch, closes);
    ImplicitSteps steps(problem_, plan_, engine_);
    StepNotes notes = steps.take(stretch, rate_for_noise());
    solve_work_ += steps.work();
    if (stretch.count > 0) solve_failure_ = steps.failure() ? steps.failure()->cause : "";
    if (steps.failure() && steps.failure()->has_no_solution) {
        return_to_sound();
        throw Impasse(fmt::format("by t = {:.9g}, {}", stretch.stage_time(notes.faulty_step, 1), solve_failure_));
    }
    return notes;
}

void Integrator::try_steps(const Stretch& stretch) {
    if (plan_.implicit) take_steps(stretch, true);
    if (!plan_.implicit) engine_.try_steps(stretch);
}

void Integrator::solve_species(double time) {
    if (!problem_.has_algebraic_species()) return;
    ImplicitSteps steps(problem_, plan_, engine_);
    holds_sound_ = false;
    if (steps.solve_species(time)) return;
    const SolveFailure failure = steps.failure().value();
    if (failure.has_no_solution && steps_taken() == 0) throw InputError(failure.cause);
    throw Impasse(
        fmt::format("at t = {:.9g}, {}{}", time, failure.cause,
                    failure.has_no_solution
                        ? ""
                        : ". Its equation may have no solution; or give it an 'initial' that is nearer to one"));
}

}  // namespace dapple
