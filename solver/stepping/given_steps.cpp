// The Integrator's steps of a given dt, and their checks.
#include <fmt/format.h>

#include <algorithm>

#include "solver/stepping/integrator.hpp"

namespace dapple {

Stretch Integrator::ordinary_steps(Step target) {
    take_in_change();
    bound_coefficients();
    const RunPosition& position = state_.position;
    const Step step = position.moment.step;
    Step end = std::min({target, state_.watch.next_check, step + steps_to_review()});
    if (problem_.step_control == StepControl::watched) {
        end = std::min(end, timeline_->next_doubtful_step(position));
        if (step < checked_arrival_) end = std::min(end, checked_arrival_ - 1);
    }
    if (state_.is_controlled || end <= step || starts_unstable()) return {};
    return timeline_->whole_steps(position, std::min(end, timeline_->next_break(position, {end}).step) - step);
}

bool Integrator::starts_unstable() const {
    return problem_.step_control == StepControl::watched && state_.position.moment.step == state_.watch.origin &&
           judge_->instability(state_.stiffness, 1, bounds_) > 1;
}

void Integrator::accept_steps(const Stretch& stretch, const StepNotes& notes) {
    holds_sound_ = false;
    if (notes.has_fault()) return handle_fault(notes.faulty_step, notes.faulty_species);
    state_.watch.include(notes);
    state_.position.steps_taken += stretch.count;
    const Step step = stretch.first + stretch.count;
    if (!arrive({step})) handle_fault(step - 1, faulty_species_);
}

void Integrator::take_special_step() {
    const Step step = state_.position.moment.step;
    const bool is_due = step >= state_.watch.next_check;
    if (problem_.step_control == StepControl::none && is_due) {
        keep_as_sound();
        state_.watch.pass(step, {never, {}, std::vector<StepNotes::Peak>(problem_.species.size())}, state_.sizes,
                          volume(problem_.grid.points));
        measure_coefficients();
    } else if (starts_unstable()) {
        refuse_stiffness(step - 1, state_.stiffness, stiffest_);
    } else if (problem_.step_control == StepControl::watched &&
               timeline_->next_doubtful_step(state_.position) == step) {
        retreat(step, "a step passes over a feature of a formula of time");
    } else if (problem_.step_control == StepControl::watched && (is_due || step + 1 == checked_arrival_)) {
        check_step(is_due);
    } else if (!take_step(nullptr)) {
        handle_fault(step, faulty_species_);
    }
}

/// One step of dt, in as many parts as breaks cut it into. Returns whether all values stay finite.
bool Integrator::take_step(Findings* findings) {
    holds_sound_ = false;
    for (const Moment last{state_.position.moment.step + 1}; state_.position.moment < last;) {
        const Moment end = std::min(last, timeline_->next_break(state_.position, last));
        const StepNotes notes = findings != nullptr ? compare_and_take(end, *findings)
                                                    : take_steps(timeline_->steps_to(state_.position, end, 1), true);
        faulty_species_ = notes.faulty_species;
        if (notes.has_fault()) return false;
        for (std::size_t s = 0; s < notes.peaks.size(); ++s) {
            const StepNotes::Peak peak{notes.peaks[s].change, last.step - 1};
            state_.watch.species[s].peak.include(peak);
            if (findings != nullptr) findings->notes.peaks[s].include(peak);
        }
        ++state_.position.steps_taken;
        if (!arrive(end)) return false;
    }
    return true;
}

StepNotes Integrator::compare_and_take(const Moment& end, Findings& findings) {
    const Stretch whole = timeline_->steps_to(state_.position, end, 1);
    Stretch halves = timeline_->halves_to(state_.position, end, 1);
    const auto compare_halves = [&] {
        try_steps(halves);
        const std::vector<Comparison> found = engine_.compare(
            judge_->measuring(Copy::trial, halves.stage_time(2, 0), steps_between(state_.position.moment, end)),
            judge_->norm().scales(findings.sizes));
        findings.sizes = including(std::move(findings.sizes), found);
        for (std::size_t s = 0; s < found.size(); ++s) findings.differences[s].include(found[s]);
    };
    if (!problem_.has_noise()) {
        engine_.save(Copy::trial);
        StepNotes notes = take_steps(whole, true);
        engine_.swap_with(Copy::trial);
        compare_halves();
        engine_.load(Copy::trial);
        return notes;
    }
    Stretch quiet = whole;
    quiet.is_noisy = halves.is_noisy = false;
    engine_.save(Copy::start);
    try_steps(quiet);
    engine_.save(Copy::trial);
    engine_.load(Copy::start);
    compare_halves();
    engine_.load(Copy::start);
    return take_steps(whole, true);
}

/// Takes steps that have been taken before, and so need no check.
bool Integrator::repeat_until(Step step) {
    holds_sound_ = holds_sound_ && state_.position.moment.step >= step;
    while (state_.position.moment.step < step) {
        const Step end = std::min(step, timeline_->next_break(state_.position, {step}).step),
                   count = end - state_.position.moment.step;
        if (count == 0) {
            if (!take_step(nullptr)) return false;
            continue;
        }
        take_steps(timeline_->whole_steps(state_.position, count), true);
        state_.position.steps_taken += count;
        if (!arrive({end})) return false;
    }
    return true;
}

// A check that is not regular leaves no trace if it passes, since it depends on where the run ends.
void Integrator::check_step(bool is_regular) {
    const Step step = state_.position.moment.step;
    Findings findings{std::vector<Comparison>(problem_.species.size()), state_.sizes};
    findings.notes.peaks.resize(problem_.species.size());
    if (!take_step(&findings)) return handle_fault(step, faulty_species_);
    const StepNotes checked = findings.notes;
    const Sizes sizes = findings.sizes;
    const auto is_safe = [&] { return worst_difference(findings).share <= state_.watch.allowed_share(step); };
    if (const std::set<Step> doubtful = state_.watch.doubtful_steps(sizes, checked); is_safe() && !doubtful.empty()) {
        return_to_sound();
        for (const Step earlier : doubtful) {
            if (!repeat_until(earlier) || !take_step(&findings)) return handle_fault(step, faulty_species_);
        }
        if (is_safe()) repeat_until(step + 1);
    }
    if (const auto [share, species] = worst_difference(findings); !is_safe()) {
        return retreat(
            step, fmt::format("one step and two half steps differ by {} of the range of {}",
                              share < 1 ? fmt::format("{:.2g}%", 100 * share) : "all", problem_.species[species].name));
    }
    const std::size_t stiffest = stiffest_species(findings.differences);
    if (refuse_stiffness(step, findings.differences[stiffest].stiffness, stiffest) || !is_regular) return;
    state_.watch.pass(step + 1, checked, sizes, volume(problem_.grid.points));
    state_.sizes = findings.sizes;
    for (std::size_t s = 0; s < sizes.size(); ++s) state_.sizes[s].present = sizes[s].present;
    // What passes only as a rough start is not sound until the next check shows that the error has faded.
    measure_coefficients();
    if (worst_difference(findings).share <= state_.watch.safe_share) keep_as_sound();
}

ErrorNorm::Worst Integrator::worst_difference(const Findings& findings) const {
    Sizes sizes = findings.sizes;
    for (std::size_t s = 0; s < sizes.size(); ++s) sizes[s].present = findings.differences[s].values;
    return judge_->norm().of_given_step(sizes, findings.differences, judge_->steps_of({state_.position.moment}));
}

bool Integrator::refuse_stiffness(Step step, double stiffness, std::size_t species) {
    const double share = judge_->instability(stiffness, 1, bounds_);
    if (share <= 1) return false;
    retreat(step, fmt::format("the reaction of {} is stable only below a step of {:.2g}",
                              problem_.species[species].name, problem_.clock.dt / share));
    return true;
}

void Integrator::check_last_step() {
    const Step step = state_.position.moment.step;
    if (sound_moment() == moment() || state_.is_controlled) return;
    return_to_sound();
    repeat_until(step - 1);
    check_step(false);
}

void Integrator::handle_fault(Step step, const std::vector<std::size_t>& species) {
    holds_sound_ = false;
    if (problem_.step_control == StepControl::watched)
        return retreat(step, fmt::format("{} stops being finite", problem_.species[species.at(0)].name));
    std::vector<std::size_t> faulty = species;

    return_to_sound();
    repeat_until(step);
    keep_as_sound();
    fail({step + 1}, std::move(faulty), false);
}

void Integrator::retreat(Step failed, const std::string& cause) {
    return_to_sound();
    timeline_->forget_scan();
    state_.is_controlled = true;
    state_.size = {.size = 0x1p-4};
    state_.watch.fail(failed);
    state_.last_review = std::min(state_.last_review, steps_taken());
    ask_for_review(Occasion::routine);
    measure_coefficients();
    const Clock& clock = problem_.clock;
    retreat_ = {state_.sound.moment.step, ""};
    if (!std::isnan(state_.first_unsafe_time)) return;
    state_.first_unsafe_time = clock.time(state_.sound.moment);
    retreat_->reason = fmt::format(
        "time.dt = {:.12g} is too long here: by t = {:.12g}, {}. Going back to t = {:.12g}, and taking smaller steps "
        "for as long as needed",
        clock.dt, clock.time(failed + 1), cause, state_.first_unsafe_time);
}

ErrorNorm::Worst Integrator::measure_step() {
    take_in_change();
    bound_coefficients();
    const Moment last{state_.position.moment.step + 1},
        end = std::min(last, timeline_->next_break(state_.position, last));
    engine_.save(Copy::sound);
    try_steps(timeline_->steps_to(state_.position, end, 1));
    engine_.swap_with(Copy::sound);
    try_steps(timeline_->halves_to(state_.position, end, 1));
    const std::vector<Comparison> found = engine_.compare({});
    return worst_difference({found, including(state_.sizes, found)});
}

}  // namespace dapple
