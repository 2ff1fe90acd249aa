#include "solver/stepping/integrator.hpp"

#include <utility>

#include <fmt/format.h>
#include <cmath>
#include "solver/stepping/failure.hpp"
#include "solver/stepping/hindrance.hpp"

namespace dapple {

Integrator::Integrator(const Problem& problem, const Plan& plan, Engine& engine, Reviewer& reviewer)
    : problem_(problem), plan_(plan), engine_(engine), reviewer_(reviewer), state_(problem) {}

void Integrator::start(const Moment& moment, bool runs_events, Occasion occasion) {
    state_ = IntegratorState(problem_);
    state_.size.size = INFINITY;
    state_.position.steps_taken = moment.step;
    retreat_.reset();
    restart_from(moment);
    take_in_change();
    if (runs_events && problem_.next_event_after({moment.step, std::nextafter(moment.offset, -1.0)}) == moment) {
        if (!arrive(moment)) fail(moment, faulty_species_, false);
        restart_from(moment);
        take_in_change();
    }
    ask_for_review(occasion);
    review();
}

void Integrator::resume(IntegratorState state, const Moment& shown) {
    state_ = std::move(state);
    make_timeline();
    open_.reset();
    retreat_.reset();
    branch_ = shown == state_.position.moment ? std::nullopt : std::optional(shown);
    has_changed_ = holds_sound_ = false;
    if (!has_sound_copy()) keep_as_sound();
}

void Integrator::note_change(const Moment& moment) {
    restart_from(moment);
    ask_for_review(Occasion::given);
}

void Integrator::restart_from(const Moment& moment) {
    state_.position.moment = moment;
    state_.position.steps_taken = steps_taken();
    open_.reset();
    leave_branch();
    has_changed_ = true;
}

void Integrator::make_timeline() {
    judge_.emplace(problem_, timeline_.emplace(problem_).features());
    bounded_ = problem_.bounded_coefficients();
    bounds_ = {};
    has_sent_bounds_ = false;
    passed_.reset();
}

void Integrator::take_in_change() {
    if (!std::exchange(has_changed_, false)) return;
    const bool is_start = state_.size.size == INFINITY || steps_taken() == 0;
    make_timeline();
    state_.position.last_switch = problem_.clock.time(state_.position.moment);
    timeline_->pass_switches(state_.position);
    state_.steady = {};
    solve_species(timeline_->time_after_switches(state_.position));
    update_histories(state_.position.moment == Moment{});
    keep_as_sound();
    // A given dt has its next step checked, which measures the reaction too.
    const bool is_left_to_check = problem_.step_control == StepControl::watched && !state_.is_controlled && !is_start &&
                                  !problem_.numerics.reacts_in_stages();
    if (is_left_to_check) {
        state_.sizes = including(std::move(state_.sizes), engine_.compare({}));
        state_.stiffness = 0;
    } else if (problem_.step_control != StepControl::none || problem_.numerics.has_stages()) {
        measure_sound_state();
    }
    state_.watch.restart(state_.position.moment.step);
    std::ranges::fill(state_.lost_levels, -INFINITY);
    state_.size.restart(state_.stiffness * problem_.clock.dt);
    state_.forget_coefficients(problem_);
    measure_coefficients();
    if (!is_start) return;
    bound_coefficients();
    state_.size.size =
        std::min(judge_->short_step(state_.stiffness, bounds_), problem_.clock.is_automatic ? INFINITY : 1.0);
    // The rounding of a rough start's rates counts for the whole step, and a closed pore would keep it.
    const double most_short_steps = problem_.precision == Precision::float32 ? 0x1p19 : 0x1p44;
    if (problem_.skips_transient)
        state_.size.size =
            std::min(16 * judge_->crossing_step(state_.stiffness, bounds_), most_short_steps * state_.size.size);
}

// The Jacobian is taken a little away from 0, by a share of the sizes, so those come first.
void Integrator::measure_sound_state() {
    state_.sizes = including(std::move(state_.sizes), engine_.compare({}));
    if (problem_.step_control == StepControl::none) return;
    const double step = state_.is_controlled ? 0 : 1;
    const std::vector<Comparison> found =
        engine_.compare(judge_->measuring(Copy::sound, timeline_->time_after_switches(state_.position), step),
                        judge_->norm().scales(state_.sizes));
    stiffest_ = stiffest_species(found);
    state_.stiffness = found[stiffest_].stiffness;
}

void Integrator::update_histories(bool starts) {
    if (problem_.histories.empty()) return;
    holds_sound_ = false;
    engine_.apply_event(problem_.events.size() + (starts ? 0 : 1), timeline_->time_after_switches(state_.position), 0);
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

void Integrator::load_sound() {
    if (!std::exchange(holds_sound_, true)) engine_.load(Copy::sound);
}

void Integrator::leave_branch() {
    branch_.reset();
    state_.branch_steps = 0;
}

void Integrator::return_to_sound() {
    load_sound();
    state_.position = state_.sound;
    open_.reset();
    passed_.reset();
    leave_branch();
}

Moment Integrator::sound_moment() const {
    return problem_.step_control == StepControl::watched && !has_changed_ ? state_.sound.moment : moment();
}

bool Integrator::has_sound_copy() const { return branch_ || sound_moment() != moment(); }

bool Integrator::arrive(const Moment& moment) {
    const double switch_before = state_.position.last_switch;
    state_.position.moment = moment;
    if (on_arrival_) on_arrival_(moment);
    timeline_->pass_switches(state_.position);
    bool has_break = state_.position.last_switch != switch_before;
    for (std::size_t event = 0; event < problem_.events.size(); ++event) {
        if (!problem_.events[event].is_due(moment, problem_.clock)) continue;
        has_break = true;
        // Steps that are repeated for a check have had their review.
        if (state_.position.steps_taken > state_.last_review) ask_for_review(Occasion::event);
        holds_sound_ = false;
        const StepNotes notes =
            engine_.apply_event(event, problem_.clock.time(moment), problem_.clock.nearest_step(moment));
        faulty_species_ = notes.faulty_species;
        for (const auto& entry : problem_.events[event].new_values) state_.lost_levels[entry.first] = -INFINITY;
        if (notes.has_fault()) return false;
    }
    has_had_break_ = has_break;
    if (has_break) {
        solve_species(timeline_->time_after_switches(state_.position));
        update_histories(false);
        state_.watch.hasten(moment.step, state_.sound.moment.step);
    }
    return true;
}

void Integrator::advance(const Moment& target, Step most_steps) {
    take_in_change();
    if (is_steady()) state_.sound.moment = state_.position.moment = std::max(target, moment());
    const Step last = std::min(steps_taken() + std::min(most_steps, never / 2), step_limit_);
    // While a window is tried, the engine does not hold the state of any moment.
    const auto is_between = [&] {
        return state_.is_controlled && !(passed_ ? !passed_->is_in_state : holds_sound_ && !branch_);
    };
    for (bool has_moved = false;
         (moment() < target && steps_taken() < last && !retreat_ && !is_steady()) || (has_moved && is_between());
         has_moved = true) {
        if (!passed_ && steps_to_review() == 0) {
            open_ ? settle() : review();
            continue;
        }
        if (!passed_) bound_coefficients();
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
        const StepNotes notes = take_steps(stretch, closes);
        open_ = closes ? std::nullopt : std::optional(stretch);
        accept_steps(stretch, notes);
    }
}

void Integrator::settle() {
    if (!open_) return;
    Stretch closing = *std::exchange(open_, std::nullopt);
    closing.first += std::exchange(closing.count, 0);
    const StepNotes notes = take_steps(closing, true);
    notes.has_fault() ? handle_fault(notes.faulty_step, notes.faulty_species) : state_.watch.include(notes);
}

std::optional<double> Integrator::controlled_step() const {
    return state_.is_controlled ? std::optional(state_.size.size * problem_.clock.dt) : std::nullopt;
}

std::string Integrator::describe_hindrance() {
    return dapple::describe_hindrance(problem_, plan_, engine_, hindrance_, problem_.clock.time(moment()), bounds_);
}

void Integrator::fail(const Moment& end, std::vector<std::size_t> species, bool stays_finite) {
    const Clock& clock = problem_.clock;
    const bool is_unchecked = problem_.step_control == StepControl::none;
    const double now = clock.time(state_.sound.moment), then = clock.time(end);
    return_to_sound();
    const std::string when =
        is_unchecked ? fmt::format("at t = {:.12g} (step {})", then, end.step) : fmt::format("at t = {:.9g}", now);
    if (!solve_failure_.empty() && plan_.implicit) throw Divergence(fmt::format("{}, {}", when, solve_failure_));
    const double beyond = is_unchecked ? 0 : 4 * (then - now) + 1e-13 * std::abs(then);
    throw Divergence(describe_failure(problem_, plan_, engine_,
                                      {{now, then + beyond}, std::move(species), state_.sizes, stays_finite, when}));
}

}  // namespace dapple
