// The Integrator's steps of its own choice, which it takes and judges a window at a time.
#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include "solver/stepping/failure.hpp"
#include "solver/stepping/integrator.hpp"

namespace dapple {
namespace {

/// Beyond that a step gains nothing by its length, and would keep the run from a signal.
constexpr double most_evaluations = 2000;

}  // namespace

// A window that has passed waits until the run leaves it, since what lies inside is read from its start.
void Integrator::advance_controlled(const Moment& target) {
    if (!passed_) {
        if (const std::optional<Window> next = choose_window()) try_window(*next);
        return;
    }
    const Window& window = passed_->window;
    Moment stop = target;
    if (const Step allowed = step_limit_ - state_.position.steps_taken; allowed < window.steps)
        stop = std::min(stop, problem_.clock.later(state_.position.moment, static_cast<double>(allowed) * window.step));
    stop = std::max(stop, moment());
    window.end <= stop ? leave_window() : show_inside_window(stop);
}

bool Integrator::is_shortest(const Window& window) const {
    return StepSizeControl::is_shortest(window.step, state_.position.moment, problem_.clock, judge_->least_time());
}

// Where it shortens the step it gives no window, since the bounds on coefficients follow the step.
std::optional<Window> Integrator::choose_window() {
    const RunPosition& position = state_.position;
    const Clock& clock = problem_.clock;
    StepSizeControl& control = state_.size;
    Step most_steps = std::clamp<Step>(steps_to_review(), 1, judge_->most_steps(position.steps_taken));
    if (problem_.numerics.has_stages()) {
        const double evaluations = choose_stages(problem_, bounds_, control.size * clock.dt).evaluations();
        if (evaluations > most_evaluations) {
            const bool is_reaction = bounds_.reaction > fastest_stage_rate(problem_, bounds_) / 2;
            hindrance_ = {is_reaction ? Hindrance::Cause::stability : Hindrance::Cause::transport, stiffest_};
            control.size /= 2;
            return std::nullopt;
        }
        most_steps = std::min(most_steps, static_cast<Step>(2 * most_evaluations / evaluations));
    }
    // A given dt may be taken up again at each of its ends.
    const Moment horizon =
        problem_.step_control == StepControl::watched ? Moment{position.moment.step + 1} : Moment::last();
    Window window = control.next_window(position.moment, horizon, most_steps, clock);
    if (const Moment next = timeline_->next_break(position, window.end); next < window.end)
        window = control.next_window(position.moment, next, most_steps, clock);
    const auto feature = is_shortest(window) ? std::nullopt : timeline_->first_feature(position, window);
    if (!feature) return window;
    if (feature->step > 0) return control.next_window(position.moment, window.end, feature->step, clock);
    control.reject(window, 1, 1, clock);
    hindrance_ = {Hindrance::Cause::feature, 0, feature->term};
    return std::nullopt;
}

// It leaves the result in the state and in Copy::trial.
void Integrator::try_window(const Window& window) {
    const SchemeAccuracy& accuracy = judge_->accuracy();
    Stretch whole = timeline_->steps_to(state_.position, window.end, window.steps);
    Stretch halves = timeline_->halves_to(state_.position, window.end, window.steps);
    whole.is_noisy = halves.is_noisy = !problem_.has_noise();
    load_sound();
    holds_sound_ = false;
    engine_.clear_notes();
    solve_work_ = 0;
    try_steps(whole);
    if (!accuracy.is_embedded()) {
        engine_.save(Copy::trial);
        engine_.load(Copy::sound);
        try_steps(halves);
    }
    ComparisonOrder order = judge_->comparing(window);
    order.time = halves.stage_time(halves.first + halves.count, 0);
    std::vector<Comparison> comparisons = engine_.compare(order, judge_->norm().scales(state_.sizes));
    Verdict verdict = judge_->judge(state_, window, comparisons, bounds_);
    stiffest_ = stiffest_species(comparisons);
    if (verdict.passes() && problem_.has_noise()) {
        engine_.load(Copy::sound);
        whole.is_noisy = true;
        if (take_steps(whole, true).has_fault()) verdict.excess = verdict.error = INFINITY;
    }
    if (!verdict.passes()) return reject_window(window, verdict);
    if (accuracy.is_embedded() || problem_.has_noise()) engine_.save(Copy::trial);
    passed_ = {window, std::move(comparisons), std::move(verdict), solve_work_};
}

// Where a reaction has become as fast as the shortest step, the errors of other species only follow from that.
std::size_t Integrator::culprit(const Window& window, const Verdict& verdict) const {
    constexpr double noticeable = 1e-3;
    return verdict.stiffness * window.step * problem_.clock.dt > noticeable ? stiffest_ : verdict.hindrance.species;
}

void Integrator::reject_window(const Window& window, const Verdict& verdict) {
    hindrance_ = verdict.hindrance;
    state_.costs.count.work += work_of(window, solve_work_);
    if (std::isfinite(verdict.error))
        state_.stiffness = std::max(state_.stiffness, std::min(verdict.stiffness, 4 * state_.stiffness));
    if (window.steps > 1 && (verdict.hindrance.cause == Hindrance::Cause::upsurge || is_shortest(window))) {
        state_.size.window_steps = std::max<Step>(window.steps / 4, 1);
        return;
    }
    if (!is_shortest(window))
        return state_.size.reject(window, verdict.excess, judge_->accuracy().power, problem_.clock);
    if (plan_.implicit && !problem_.numerics.open_schemes.empty()) {
        state_.costs.of(Scheme::implicit).rule_out();
        return ask_for_review(Occasion::routine);
    }
    engine_.load(Copy::sound);
    std::vector<std::size_t> species =
        take_steps(timeline_->steps_to(state_.position, window.end, 1), true).faulty_species;
    if (species.empty()) species = {culprit(window, verdict)};
    fail(window.end, std::move(species), std::isfinite(verdict.error));
}

double Integrator::largest_step() const {
    // A halo's reach holds for the clock's dt.
    double largest =
        problem_.clock.is_automatic && !problem_.numerics.halo_width ? problem_.longest_step / problem_.clock.dt : 1;
    if (problem_.numerics.reacts_in_stages()) return largest;
    constexpr double margin = 0.8;
    return std::min(largest, margin / judge_->instability(state_.stiffness, 1, bounds_));
}

double Integrator::work_of(const Window& window, double solve_work) const {
    constexpr double with_halves = 3, of_comparison = 8;
    if (plan_.implicit) return of_comparison + work_of_product(problem_) * solve_work;
    const double passes = problem_.numerics.has_stages()
                              ? choose_stages(problem_, bounds_, window.step * problem_.clock.dt).evaluations()
                              : static_cast<double>(plan_.cycle[0].size());
    return of_comparison +
           static_cast<double>(window.steps) * passes * (judge_->accuracy().is_embedded() ? 1 : with_halves);
}

void Integrator::count_work(const PassedWindow& passed) {
    const Window& window = passed.window;
    const auto steps = static_cast<double>(window.steps), time = steps * window.step * problem_.clock.dt;
    double change = 0;
    for (std::size_t s = 0; s < problem_.own_species().size(); ++s) {
        const double size = judge_->norm().size_of(s, state_.sizes[s]);
        if (size > 0) change = std::max(change, passed.comparisons[s].change / size);
    }
    state_.costs.include({steps, work_of(window, passed.solve_work), time, state_.stiffness * time, change});
}

void Integrator::watch_for_steady_state(const PassedWindow& passed) {
    const Clock& clock = problem_.clock;
    const double end = steps_between({}, passed.window.end) * clock.dt;
    const bool has_events = problem_.next_event_after(passed.window.end) != Moment::last();
    const double least_time = has_events ? INFINITY : judge_->crossing_step(state_.stiffness, bounds_) * clock.dt;
    if (has_had_break_) state_.steady.quiet_since = end;
    if (const auto seen =
            state_.steady.include(problem_, {end, steps_taken(), least_time}, state_.sizes, passed.comparisons))
        throw Impasse(fmt::format("there is no steady state that this start leads to: by t = {:.6g}, {}",
                                  clock.time(passed.window.end), *seen));
}

void Integrator::leave_window() {
    const PassedWindow passed = std::exchange(passed_, std::nullopt).value();
    const auto& [window, comparisons, verdict] = std::tie(passed.window, passed.comparisons, passed.verdict);
    const Moment& end = window.end;
    const int power = judge_->accuracy().power;
    if (verdict.returning) {
        return_to_sound();
        throw Impasse(describe_loss(problem_, *verdict.returning, problem_.clock.time(end)));
    }
    engine_.trade(Copy::sound, Copy::trial);
    holds_sound_ = passed.is_in_state;
    state_.sizes = including(std::move(state_.sizes), comparisons);
    std::ranges::copy(verdict.paces, state_.paces.begin());
    std::ranges::copy(verdict.lost_levels, state_.lost_levels.begin());
    state_.stiffness = verdict.stiffness;
    state_.position.moment = end;
    state_.position.steps_taken += window.steps;
    state_.sound = state_.position;
    // After a restart, the state that was shown may still lie ahead.
    if (!branch_ || *branch_ <= end) branch_.reset(), state_.branch_steps = 0;
    state_.size.accept(window, {verdict.error, power, largest_step(), judge_->most_steps(steps_taken())},
                       problem_.clock);
    if (state_.size.wait == 0 && 2 * verdict.excess * std::ldexp(1.0, power) > 1) hindrance_ = verdict.hindrance;
    if (state_.size.has_stalled()) fail(end, {culprit(window, verdict)}, true);
    load_sound();
    if (!arrive(end)) fail(end, faulty_species_, false);
    if (holds_sound_) {
        state_.sound = state_.position;
        state_.history.add(problem_.clock.time(end), state_.position.steps_taken);
    } else {
        keep_as_sound();
    }
    if (has_had_break_) {
        measure_sound_state();
        state_.size.restart(state_.stiffness * problem_.clock.dt);
    }
    if (!plan_.implicit || problem_.has_noise()) measure_coefficients();
    count_work(passed);
    if (problem_.seeks_steady_state) watch_for_steady_state(passed);

    if (problem_.step_control != StepControl::watched) return;
    const bool is_stable = judge_->instability(verdict.stiffness, 1, {bounds_.coefficients}) <= 1;
    const double share = judge_->norm().of_given_step(state_.sizes, comparisons, judge_->steps_of(window)).share;
    const double share_at_dt = share / static_cast<double>(window.steps) / std::pow(window.step, power);
    if (!state_.watch.is_calm_again(end, is_stable ? share_at_dt : 1, problem_.tolerance)) return;
    state_.is_controlled = false;
    state_.stiffness = verdict.stiffness;
    state_.watch.restart(end.step);
}

}  // namespace dapple
