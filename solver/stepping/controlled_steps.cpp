// The Integrator's steps of its own choice: each is compared with two half steps, and the two are extrapolated.
#include <algorithm>
#include <cmath>

#include "solver/stepping/integrator.hpp"

namespace dapple {
namespace {

/// Two half steps of a scheme of second order err by a third of their difference from one step. Stiff terms and walls
/// can bring any scheme down to that order.
constexpr double error_of_difference = 1.0 / 3;

}  // namespace

// A target inside the run's next step is reached by a branch, which the run does not go on from. The branch is no
// longer than a step that has been accepted, so it needs no check of its own.
void Integrator::advance_controlled(const Moment& target) {
    const RunPosition& position = state_.position;
    // Beyond that a step gains nothing by its length, and would keep the run from a signal.
    constexpr double most_evaluations = 2000;
    while (problem_.is_local() && !is_next_step_accepted_ &&
           choose_stages(problem_, bounds_, state_.size.size * problem_.clock.dt).evaluations() > most_evaluations)
        state_.size.size /= 2;
    Moment end = state_.size.next_end(position.moment, problem_.clock);
    end = std::min(end, timeline_->next_break(position, end));
    if (end <= target || !is_next_step_accepted_) {
        const double length = steps_between(position.moment, end);
        if (!StepSizeControl::is_shortest(length, position.moment, problem_.clock) &&
            timeline_->hides_forcing(position, end))
            return state_.size.reject(1, length, problem_.order());
        const std::vector<Comparison> comparisons = try_step(end);
        const double error = error_of(comparisons, length);
        if (error > 1) return reject_step(end, comparisons, error);
        if (end <= target) return accept_step(end, comparisons, error);
        is_next_step_accepted_ = true;
    }
    const std::vector<Comparison> comparisons = try_step(target);
    if (const auto [share, species] = state_.norm.worst(comparisons); std::isinf(share)) fail(target, {species}, false);
    branch_ = target;
}

/// Leaves the result in the state and in Copy::trial; but with noise, nothing of use.
std::vector<Comparison> Integrator::try_step(const Moment& end) {
    Stretch whole = timeline_->steps_to(state_.position, end, 1), halves = timeline_->steps_to(state_.position, end, 2);
    whole.is_noisy = halves.is_noisy = !problem_.has_noise();
    return_to_sound();
    holds_sound_ = false;
    engine_.try_steps(whole);
    engine_.save(Copy::trial);
    engine_.load(Copy::sound);
    engine_.try_steps(halves);
    return engine_.compare(Copy::trial, 1 / (std::ldexp(1.0, problem_.order()) - 1));
}

/// As a share of what the tolerance allows.
double Integrator::error_of(const std::vector<Comparison>& comparisons, double length) const {
    ErrorNorm norm = state_.norm;
    norm.include(comparisons);
    const auto [share, species] = norm.worst(comparisons);
    const double error = share * error_of_difference / problem_.tolerance;
    // A species that grows out of nothing, or beyond all bounds, errs by the same share at any step.
    // No history is a reason to fail.
    const bool is_soaring = std::isfinite(error) && (norm.width(species) > 1.001 * state_.norm.width(species) ||
                                                     species >= problem_.solved_species().size());
    return is_soaring && StepSizeControl::is_shortest(length, state_.position.moment, problem_.clock)
               ? std::min(error, 1.0)
               : error;
}

void Integrator::reject_step(const Moment& end, const std::vector<Comparison>& comparisons, double error) {
    const double length = steps_between(state_.position.moment, end);
    if (!StepSizeControl::is_shortest(length, state_.position.moment, problem_.clock))
        return state_.size.reject(error, length, problem_.order());
    return_to_sound();
    holds_sound_ = false;
    std::vector<std::size_t> species =
        engine_.advance(timeline_->steps_to(state_.position, end, 1), true).faulty_species;
    if (species.empty()) species = {state_.norm.worst(comparisons).species};
    fail(end, std::move(species), std::isfinite(error));
}

void Integrator::accept_step(const Moment& end, const std::vector<Comparison>& comparisons, double error) {
    const double length = steps_between(state_.position.moment, end), size = state_.size.size;
    if (problem_.has_noise()) {
        return_to_sound();
        holds_sound_ = false;
        if (engine_.advance(timeline_->steps_to(state_.position, end, 1), true).has_fault())
            return reject_step(end, comparisons, INFINITY);
        engine_.save(Copy::trial);
    }
    engine_.trade(Copy::sound, Copy::trial);
    holds_sound_ = true;
    is_next_step_accepted_ = false;
    state_.norm.include(comparisons);
    // A halo's reach holds for the clock's dt.
    state_.size.accept(error, length, problem_.order(),
                       problem_.clock.is_automatic && !problem_.halo_width ? 0x1p200 : 1);
    state_.position.moment = end;
    ++state_.position.steps_taken;
    state_.sound = state_.position;
    if (state_.size.has_stalled()) fail(end, {state_.norm.worst(comparisons).species}, true);
    if (!arrive(end)) fail(end, faulty_species_, false);
    if (holds_sound_) {
        state_.sound = state_.position;
        state_.history.add(problem_.clock.time(end), steps_taken());
    } else {
        keep_as_sound();
        state_.norm.include(engine_.compare(Copy::sound));
    }

    if (problem_.step_control != StepControl::watched) return;
    const double share_at_dt = error * problem_.tolerance / error_of_difference / std::pow(size, problem_.order() + 1);
    if (!state_.watch.is_calm_again(end, share_at_dt, problem_.tolerance)) return;
    state_.is_controlled = false;
    state_.watch.restart(end.step);
}

}  // namespace dapple
