#include "solver/stepping/integrator.hpp"

#include <fmt/format.h>
#include <cmath>
#include "solver/model/equations/stabiliser.hpp"
#include "solver/stepping/failure.hpp"

namespace dapple {

Integrator::Integrator(const Problem& problem, const Plan& plan, Engine& engine)
    : problem_(problem), plan_(plan), engine_(engine), state_(problem) {}

void Integrator::start(const Moment& moment, bool runs_events) {
    state_ = IntegratorState(problem_);
    state_.position.steps_taken = moment.step;
    retreat_.reset();
    note_change(moment);
    take_in_change();
    if (!runs_events || problem_.next_event_after({moment.step, std::nextafter(moment.offset, -1.0)}) != moment) return;
    if (!arrive(moment)) fail(moment, faulty_species_, false);
    note_change(moment);
}

void Integrator::resume(IntegratorState state, const Moment& shown) {
    state_ = std::move(state);
    timeline_.emplace(problem_);
    open_.reset();
    retreat_.reset();
    branch_ = shown == state_.position.moment ? std::nullopt : std::optional(shown);
    has_changed_ = is_next_step_accepted_ = holds_sound_ = false;
    if (!has_sound_copy()) keep_as_sound();
}

void Integrator::note_change(const Moment& moment) {
    state_.position.moment = moment;
    open_.reset();
    branch_.reset();
    has_changed_ = true;
}

void Integrator::take_in_change() {
    if (!std::exchange(has_changed_, false)) return;
    diffusivities_from_.clear();
    timeline_.emplace(problem_);
    state_.position.last_switch = problem_.clock.time(state_.position.moment);
    timeline_->pass_switches(state_.position);
    is_next_step_accepted_ = false;
    keep_as_sound();
    if (problem_.step_control != StepControl::none) state_.norm.include(engine_.compare(Copy::sound));
    state_.watch.restart(state_.position.moment.step);
    state_.size.largest_accepted = 0;
}

// The bounds follow from the stored state alone. They rise in notches, so that the coefficients serve for long.
void Integrator::stabilise() {
    constexpr double notches_per_doubling = 8;
    if (plan_.stabilisers.empty()) return;
    const double time = problem_.clock.time(state_.sound.moment);
    std::vector<Interval> ranges;
    std::vector<double> arguments, bounds;
    for (const Bounds& range : state_.norm.ranges)
        ranges.push_back({range.low, range.high}), arguments.insert(arguments.end(), {range.low, range.high});
    const auto diffusivity = [&](const auto& stabiliser) {
        return problem_.species[stabiliser.first].stabilised.value().diffusivity;
    };
    for (const auto& stabiliser : plan_.stabilisers)
        arguments.push_back((problem_.graph[diffusivity(stabiliser)].uses & uses_time) != 0 ? time : 0);
    if (std::exchange(diffusivities_from_, arguments) == arguments) return;
    for (const auto& stabiliser : plan_.stabilisers) {
        const double bound = bound_diffusivity(problem_, diffusivity(stabiliser), ranges, Interval::of(time));
        bounds.push_back(std::exp2(std::ceil(notches_per_doubling * std::log2(bound)) / notches_per_doubling));
    }
    if (std::exchange(diffusivities_, bounds) != bounds) engine_.set_diffusivities(bounds);
}

const IntegratorState& Integrator::state() {
    take_in_change();
    return state_;
}

void Integrator::keep_as_sound() {
    engine_.save(Copy::sound);
    state_.sound = state_.position;
    state_.history.add(problem_.clock.time(state_.position.moment), state_.position.steps_taken);
    holds_sound_ = true;
}

void Integrator::return_to_sound() {
    if (!std::exchange(holds_sound_, true)) engine_.load(Copy::sound);
    state_.position = state_.sound;
    open_.reset();
    branch_.reset();
}

Moment Integrator::sound_moment() const {
    return problem_.step_control == StepControl::watched && !has_changed_ ? state_.sound.moment : moment();
}

bool Integrator::has_sound_copy() const { return branch_ || sound_moment() != moment(); }

bool Integrator::arrive(const Moment& moment) {
    const double switch_before = state_.position.last_switch;
    state_.position.moment = moment;
    timeline_->pass_switches(state_.position);
    bool has_break = state_.position.last_switch != switch_before;
    for (std::size_t event = 0; event < problem_.events.size(); ++event) {
        if (!problem_.events[event].is_due(moment, problem_.clock)) continue;
        has_break = true;
        holds_sound_ = false;
        const StepNotes notes =
            engine_.apply_event(event, problem_.clock.time(moment), problem_.clock.nearest_step(moment));
        faulty_species_ = notes.faulty_species;
        if (notes.has_fault()) return false;
    }
    if (has_break) {
        state_.watch.hasten(moment.step, state_.sound.moment.step);
        state_.size.largest_accepted = 0;
    }
    return true;
}

void Integrator::advance(const Moment& target, Step most_steps) {
    take_in_change();
    const Step last = steps_taken() + std::min(most_steps, never / 2);
    while (moment() < target && steps_taken() < last && !retreat_) {
        stabilise();
        if (state_.is_controlled) {
            advance_controlled(target);
            continue;
        }
        Stretch stretch = ordinary_steps(target.step);
        if (stretch.count == 0 || (open_ && !stretch.continues(*open_))) {
            open_ ? settle() : take_special_step();
            continue;
        }
        const bool closes = stretch.count <= last - steps_taken();
        stretch.count = std::min(stretch.count, last - steps_taken());
        const StepNotes notes = engine_.advance(stretch, closes);
        open_ = closes ? std::nullopt : std::optional(stretch);
        accept_steps(stretch, notes);
    }
}

void Integrator::settle() {
    if (!open_) return;
    Stretch closing = *std::exchange(open_, std::nullopt);
    closing.first += std::exchange(closing.count, 0);
    const StepNotes notes = engine_.advance(closing, true);
    notes.has_fault() ? handle_fault(notes.faulty_step, notes.faulty_species) : state_.watch.include(notes);
}

void Integrator::fail(const Moment& end, std::vector<std::size_t> species, bool stays_finite) {
    const Clock& clock = problem_.clock;
    const bool is_unchecked = problem_.step_control == StepControl::none;
    const double now = clock.time(state_.sound.moment), then = clock.time(end);
    return_to_sound();
    const std::string when =
        is_unchecked ? fmt::format("at t = {:.12g} (step {})", then, end.step) : fmt::format("at t = {:.9g}", now);
    const double beyond = is_unchecked ? 0 : 4 * (then - now) + 1e-13 * std::abs(then);
    throw Divergence(describe_failure(
        problem_, plan_, engine_, {{now, then + beyond}, std::move(species), state_.norm.ranges, stays_finite, when}));
}

}  // namespace dapple
