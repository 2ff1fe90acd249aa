#include "solver/stepping/integrator.hpp"

#include <fmt/format.h>
#include <cmath>
#include "solver/model/equations/wave_response.hpp"
#include "solver/stepping/failure.hpp"

namespace dapple {

Integrator::Integrator(const Problem& problem, const Plan& plan, Engine& engine)
    : problem_(problem), plan_(plan), engine_(engine), state_(problem), bounded_(problem.bounded_coefficients()) {}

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
    bounds_from_.clear();
    timeline_.emplace(problem_);
    state_.position.last_switch = problem_.clock.time(state_.position.moment);
    timeline_->pass_switches(state_.position);
    is_next_step_accepted_ = false;
    update_histories(state_.position.moment == Moment{});
    keep_as_sound();
    if (problem_.step_control != StepControl::none || problem_.is_local())
        state_.norm.include(engine_.compare(Copy::sound));
    state_.watch.restart(state_.position.moment.step);
    state_.size.largest_accepted = 0;
}

void Integrator::update_histories(bool starts) {
    if (problem_.histories.empty()) return;
    holds_sound_ = false;
    engine_.apply_event(problem_.events.size() + (starts ? 0 : 1), timeline_->time_after_switches(state_.position), 0);
}

// The bounds follow from the stored state alone. They rise in notches, so that the coefficients serve for long.
void Integrator::bound_coefficients() {
    constexpr double notches_per_doubling = 8, worth_looking_ahead = 4;
    if (bounded_.empty()) return;
    const Graph& graph = problem_.graph;
    const double time = problem_.clock.time(state_.sound.moment);
    const bool depends_on_time =
        std::ranges::any_of(bounded_, [&](NodeId id) { return (graph[id].uses & uses_time) != 0; });
    std::vector<double> arguments{depends_on_time ? time : 0};
    const auto solved = std::span(state_.norm.ranges).first(problem_.solved_species().size());
    for (const Bounds& range : solved) arguments.insert(arguments.end(), {range.low, range.high});
    if (std::exchange(bounds_from_, arguments) == arguments) return;

    std::vector<Interval> ranges;
    for (const Bounds& range : solved) {
        Interval& own = ranges.emplace_back(Interval{range.low, range.high});
        for (const BoundaryCondition& wall : problem_.species[ranges.size() - 1].walls()) {
            if (wall.is_fixed() && graph[wall.value].is_constant())
                own = hull(own, Interval::of(graph[wall.value].value));
        }
    }
    std::vector<double> bounds;
    for (const NodeId coefficient : bounded_) {
        double bound = bound_coefficient(problem_, coefficient, ranges, Interval::of(time));
        if ((graph[coefficient].uses & uses_time) != 0) {
            const double later =
                bound_coefficient(problem_, coefficient, ranges, {time, time + 1e4 * problem_.clock.dt});
            if (later <= worth_looking_ahead * bound || (bound == 0 && problem_.is_local())) bound = later;
        }
        bounds.push_back(graph[coefficient].is_constant()
                             ? bound
                             : std::exp2(std::ceil(notches_per_doubling * std::log2(bound)) / notches_per_doubling));
    }
    if (std::exchange(bounds_, bounds) != bounds) engine_.set_coefficient_bounds(bounds);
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
        update_histories(false);
        state_.watch.hasten(moment.step, state_.sound.moment.step);
        state_.size.largest_accepted = 0;
    }
    return true;
}

void Integrator::advance(const Moment& target, Step most_steps) {
    take_in_change();
    const Step last = steps_taken() + std::min(most_steps, never / 2);
    while (moment() < target && steps_taken() < last && !retreat_) {
        bound_coefficients();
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
