#pragma once

#include <utility>
#include "solver/runtime/engine.hpp"
#include "solver/stepping/course.hpp"
#include "solver/stepping/window_judge.hpp"

namespace dapple {

/// Checks have found a given dt too long, and the run has gone back to a sound state.
struct Retreat {
    Step step = 0;       ///< What was read after it is wrong.
    std::string reason;  ///< In words; empty if the run has said so before.
};

struct Review {
    std::optional<EarlierNumerics> wanted{};  ///< None if the numerics stand.
    Step wait = never;                        ///< Steps until the next routine review.
};

/// Chooses the numerics again. An integrator asks it between steps, at moments that outputs and stops do not move.
class Reviewer {
public:
    virtual ~Reviewer() = default;

    /// From the engine's state and the integrator's, and nothing else.
    virtual Review review(Occasion occasion) = 0;
    /// Replaces the problem, the plan and the engine where they lie, and gives the new engine the state.
    virtual void change(const EarlierNumerics& wanted) = 0;
};

/// Takes an engine through time: it chooses or watches the steps, and ends them at events and switches. Its choices
/// depend on the state and the time alone, so stops, outputs and devices change no bit. docs/steps.md has the method.
///
/// Where it throws Divergence, the engine holds the last finite state.
class Integrator {
public:
    /// All must outlive it.
    Integrator(const Problem& problem, const Plan& plan, Engine& engine, Reviewer& reviewer);

    /// From the engine's state, as the first of a run.
    void start(const Moment& moment, bool runs_events, Occasion occasion);
    /// The engine must hold both the state and Copy::sound as they were, if has_sound_copy().
    void resume(IntegratorState state, const Moment& shown);
    /// The fields, a parameter or the clock have been changed. The present state is then taken as sound.
    void note_change(const Moment& moment);
    /// A species has been given new values, and its errors no longer count against the old ones.
    void forget_size(std::size_t species) { state_.sizes[species] = {}; }
    /// Reviews the numerics now, if the next step would do so for such a change.
    void review_given_state();
    /// The last step must be closed. Returns false, with a retreat in place of the change, if that was not sound.
    bool change_numerics(const EarlierNumerics& wanted);
    /// As last measured.
    [[nodiscard]] const Bounds& bounds_of(std::size_t species) const { return state_.sizes[species].present; }

    /// What follows from such changes waits for this, so that several count as one. Stepping does it by itself.
    void take_in_change();

    /// Stops after about `most_steps`, or at a retreat. At the target, the last step is closed.
    void advance(const Moment& target, Step most_steps);
    /// Unlike `most_steps` this is exact: automatic steps stop when steps_taken() has reached it.
    void limit_steps(Step count) { step_limit_ = count; }
    /// Closes the last step, which may bring a retreat.
    void settle();
    [[nodiscard]] bool is_settled() const { return !open_; }
    /// The step that ends here will be checked, so that the state there is not left in doubt.
    void check_on_arrival(Step step) { checked_arrival_ = step; }
    /// The same for the step that has just been closed, which may bring a retreat.
    void check_last_step();
    [[nodiscard]] bool has_retreated() const { return retreat_.has_value(); }
    std::optional<Retreat> take_retreat() { return std::exchange(retreat_, std::nullopt); }

    /// Is called at the end of all steps that count, and again if they are repeated.
    void on_arrival(std::function<void(const Moment&)> call) { on_arrival_ = std::move(call); }
    /// The last steps, which have led there.
    [[nodiscard]] Course::Leg leg_to(const Moment& end) const {
        const bool is_inside = branch_ == end;
        return {end, state_.position.steps_taken + (is_inside ? state_.branch_steps : 0), state_.is_controlled, bounds_,
                rate_for_noise()};
    }

    /// Of the state in the engine. It may lie inside a window of controlled steps, as a branch from which the run does
    /// not go on.
    [[nodiscard]] Moment moment() const { return branch_.value_or(state_.position.moment); }
    /// Under time.end: steady. advance() stops there once, and afterwards only moves the time.
    [[nodiscard]] bool is_steady() const { return state_.steady.is_steady; }
    /// The work that has been counted; see SchemeCosts::verdict().
    SchemeCosts& costs() { return state_.costs; }
    /// No retreat will go before it.
    [[nodiscard]] Moment sound_moment() const;
    /// Whether the run cannot go on without Copy::sound.
    [[nodiscard]] bool has_sound_copy() const;
    const IntegratorState& state();
    [[nodiscard]] Step steps_taken() const { return state_.position.steps_taken + state_.branch_steps; }
    /// The length of the controlled steps; none while they are not controlled.
    [[nodiscard]] std::optional<double> controlled_step() const;
    /// What holds them down, and what to try, in words. It reads the whole state.
    std::string describe_hindrance();
    /// By how much one step of dt and two half steps differ here. It spoils the state and Copy::sound.
    ErrorNorm::Worst measure_step();

private:
    /// Of the steps that one check looks at.
    struct Findings {
        std::vector<Comparison> differences;
        Sizes sizes;
        StepNotes notes{};
    };

    /// A window that has passed. Copy::trial holds its result.
    struct PassedWindow {
        Window window;
        std::vector<Comparison> comparisons;
        Verdict verdict;
        double solve_work = 0;
        bool is_in_state = true;                                ///< Whether the engine's state still holds that too.
        Step oldest_node = 0, newest_node = 0, whole_step = 0;  ///< That copies hold.
    };

    void restart_from(const Moment& moment);
    void ask_for_review(Occasion occasion);
    [[nodiscard]] Step steps_to_review() const;
    void review();

    /// As the Engine's advance() and try_steps().
    StepNotes take_steps(const Stretch& stretch, bool closes);
    /// That of the finest wave, which decides the substeps of an implicit step with noise; else 0.
    [[nodiscard]] double rate_for_noise() const;
    void try_steps(const Stretch& stretch);
    /// Those that have an equation, after the others have changed.
    void solve_species(double time);

    void make_timeline();
    void update_histories(bool starts);
    std::vector<double> greatest_coefficients(double time);
    /// Of the engine's state, which must be at the position.
    void measure_coefficients();
    /// Gives the engine the bounds.
    void bound_coefficients();
    void keep_as_sound();
    /// Takes the sizes and the stiffness of the state, which must equal Copy::sound.
    void measure_sound_state();
    void load_sound();
    void return_to_sound();
    void leave_branch();
    /// Returns whether the events have left all values finite.
    bool arrive(const Moment& moment);

    // Steps of dt.
    /// Those towards the target that need no attention; there may be none.
    Stretch ordinary_steps(Step target);
    void accept_steps(const Stretch& stretch, const StepNotes& notes);
    /// Whether the run is at the state that was last measured, and dt is too long for that.
    [[nodiscard]] bool starts_unstable() const;
    void take_special_step();
    bool take_step(Findings* findings);
    StepNotes compare_and_take(const Moment& end, Findings& findings);
    bool repeat_until(Step step);
    void check_step(bool is_regular);
    [[nodiscard]] ErrorNorm::Worst worst_difference(const Findings& findings) const;
    /// Retreats if the reaction is too fast for dt. Returns whether it has.
    bool refuse_stiffness(Step step, double stiffness, std::size_t species);
    void handle_fault(Step step, const std::vector<std::size_t>& species);
    void retreat(Step failed, const std::string& cause);

    // Controlled steps.
    void advance_controlled(const Moment& target);
    [[nodiscard]] bool is_shortest(const Window& window) const;
    [[nodiscard]] double largest_step() const;
    std::optional<Window> choose_window();
    void try_window(const Window& window);
    [[nodiscard]] std::size_t culprit(const Window& window, const Verdict& verdict) const;
    void reject_window(const Window& window, const Verdict& verdict);
    void leave_window();
    [[nodiscard]] double work_of(const Window& window, double solve_work) const;
    void count_work(const PassedWindow& passed);
    void watch_for_steady_state(const PassedWindow& passed);

    // Inside a window that has passed.
    void show_inside_window(const Moment& target);
    Stretch steps_between_nodes();
    [[nodiscard]] Copy copy_of_node(Step node) const;
    void reach_nodes(Step first, Step last);
    /// Returns how to extrapolate the half steps there, once their node is held too.
    ComparisonOrder reach_whole_step(Step number);
    /// At so many node spacings from its start. Returns whether that is accurate.
    bool interpolate(double place, double spacing);

    [[noreturn]] void fail(const Moment& end, std::vector<std::size_t> species, bool stays_finite);

    const Problem& problem_;
    const Plan& plan_;
    Engine& engine_;
    Reviewer& reviewer_;
    std::optional<Timeline> timeline_;
    std::optional<WindowJudge> judge_;
    IntegratorState state_;
    std::vector<NodeId> bounded_;
    std::optional<Stretch> open_;   ///< The steps of which the last is still to be closed.
    std::optional<Moment> branch_;  ///< Where the engine's state is, if that is not the position.
    bool holds_sound_ = false;      ///< Whether the engine's state equals Copy::sound.
    std::optional<PassedWindow> passed_;
    Hindrance hindrance_;
    double solve_work_ = 0;      ///< Of the implicit steps so far; see ImplicitSteps::work().
    std::string solve_failure_;  ///< Of the last, if it failed.
    std::size_t stiffest_ = 0;
    Step step_limit_ = never;
    bool has_changed_ = false;
    bool has_had_break_ = false;  ///< An event or a switch, at the last arrival.
    Step checked_arrival_ = never;
    std::optional<Retreat> retreat_;
    std::function<void(const Moment&)> on_arrival_;
    bool has_sent_bounds_ = false;
    StiffnessBounds bounds_;                   ///< That the engine has.
    std::vector<std::size_t> faulty_species_;  ///< Of the last event or step that had any.
};

}  // namespace dapple
