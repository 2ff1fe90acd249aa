// When the Integrator has its numerics chosen again.
#include "solver/stepping/integrator.hpp"

namespace dapple {

void Integrator::ask_for_review(Occasion occasion) {
    state_.next_review = std::min(state_.next_review, state_.position.steps_taken);
    state_.occasion = std::max(state_.occasion, occasion);
}

Step Integrator::steps_to_review() const { return std::max<Step>(state_.next_review - state_.position.steps_taken, 0); }

void Integrator::review() {
    constexpr Step longest_wait = Step{1} << 50;  // a checkpoint holds it as a double
    if (!has_changed_ && state_.is_controlled) load_sound();
    const Review found = reviewer_.review(state_.occasion);
    if (found.wanted && !change_numerics(*found.wanted)) return;
    state_.occasion = Occasion::routine;
    state_.last_review = state_.position.steps_taken;
    // What suits the new numerics is asked after their first step.
    state_.next_review = state_.last_review + (found.wanted ? 1 : std::clamp<Step>(found.wait, 1, longest_wait));
}

void Integrator::review_given_state() {
    if (state_.occasion != Occasion::given) return;
    take_in_change();
    review();
}

// No retreat can cross a change, so the steps up to it are checked first.
bool Integrator::change_numerics(const EarlierNumerics& wanted) {
    take_in_change();
    if (sound_moment() != moment() && !state_.is_controlled) {
        check_last_step();
        if (retreat_) return false;
    }
    reviewer_.change(wanted);
    state_.size.wait = state_.size.wait_after_failure = 0;  // those were for the limits of another scheme
    restart_from(moment());
    take_in_change();
    return true;
}

}  // namespace dapple
