#pragma once

#include <limits>

#include <tuple>
#include "solver/model/local/stages.hpp"
#include "solver/plan/plan.hpp"
#include "solver/support/errors.hpp"

// A window is the steps that are queued at once. It leaves its last step open, for the next window to close.
namespace dapple {

/// Steps of one size in a row. Step n starts at the time start + n dt.
struct Stretch {
    double start = 0, dt = 1;
    Step first = 0, count = 0;
    std::uint64_t seed = 0;
    Interval times{};  ///< Formulas of time are taken within these, on one side of any switch.
    bool is_noisy = true;
    bool are_halves = false;  ///< Of a step that they are compared with.

    [[nodiscard]] double stage_time(Step step, double fraction) const {
        return std::min(std::max(start + (static_cast<double>(step) + fraction) * dt, times.low), times.high);
    }
    [[nodiscard]] bool continues(const Stretch& before) const {
        return std::tie(start, dt, first, seed, times.low, times.high, is_noisy) ==
               std::tuple(before.start, before.dt, before.first + before.count, before.seed, before.times.low,
                          before.times.high, before.is_noisy);
    }
};

/// The part of its work that a launch does; see kernels/common/context.cl.
struct Span {
    int leading_halves = 0;
    int diffusions = 1;
    int trailing_halves = 0;
    int first_half = 0;
    Step window_step = 0;
    std::uint64_t seed = 0;
    ProgramArguments arguments{};
};

/// For a program outside the steps.
struct ProgramCall {
    double time = 0;
    ProgramArguments arguments{};
    double dt = 0;                        ///< The step whose coefficients it reads; 0 for the present one.
    Step counter = 0;                     ///< It decides the random numbers.
    double elapsed = 0;                   ///< Since the histories were last updated.
    std::optional<std::uint64_t> seed{};  ///< In place of the problem's.
};

/// The work of a launch that closes the step before a boundary, opens the one after it, or both.
Span span_of(Role role, bool closes, bool opens);

/// Calls `enqueue(pass, span)` for all the stages of one step.
void each_stage(const Plan& plan, const StagePlan& stages, Span span,
                const std::function<void(PassId, const Span&)>& enqueue);

/// Steps that are queued at once.
struct QueuedWindow {
    Step first = 0;
    int steps = 0;
    bool is_settled = true;  ///< No step is open before it.
    bool ends = false;       ///< It closes its last step.
    bool takes_notes = false;
    std::uint64_t seed = 0;
    StagePlan stages{};
};

/// Such a window leaves no step open.
inline bool repeats_in_one_launch(const Plan& plan) { return plan.cycle[0][0].role == Role::repeats; }

/// Calls `enqueue(launch, span)` for the launches at the start of step `first + offset`. They close the step before,
/// unless that is settled, and may open this one.
template <class Enqueue>
void launch_boundary(const Plan& plan, Step first, int offset, bool is_settled, bool goes_on, const Enqueue& enqueue) {
    for (const Launch& launch : plan.cycle[static_cast<std::size_t>(first + offset) % plan.cycle.size()]) {
        const bool closes = !is_settled && launch.role != Role::opens && launch.role != Role::repeats;
        const bool opens = goes_on && launch.role != Role::closes;
        if (!closes && !opens) continue;
        Span span = span_of(launch.role, closes, opens);
        span.first_half = 2 * offset + (closes ? 0 : 1);
        span.window_step = first;
        enqueue(Launch{launch.pass, launch.role, launch.feeds_halos && opens, launch.is_staged}, span);
    }
}

/// The same for a whole window.
template <class Enqueue>
void launch_window(const Plan& plan, const QueuedWindow& window, const Enqueue& enqueue) {
    if (repeats_in_one_launch(plan)) return enqueue(plan.cycle[0][0], Span{1, window.steps, 1, 1, window.first});
    for (int offset = 0; offset < window.steps + (window.ends ? 1 : 0); ++offset)
        launch_boundary(plan, window.first, offset, offset == 0 && window.is_settled, offset < window.steps, enqueue);
}

/// What kernels leave in the plan's `faults` while there is nothing to note; see kernels/common/step_end.cl.
inline constexpr std::int32_t no_fault = std::numeric_limits<std::int32_t>::max();

/// What the kernels have noted in some steps.
struct StepNotes {
    /// The greatest change of a species at a point, to two digits, and the first step that had it.
    struct Peak {
        double change = 0;
        Step step = 0;

        void include(const Peak& later) {
            if (later.change > change) *this = later;
        }
    };

    Step faulty_step = never;                 ///< The first that left a value not finite,
    std::vector<std::size_t> faulty_species;  ///< and in which species.
    std::vector<Peak> peaks;                  ///< By species, where the step is watched.

    [[nodiscard]] bool has_fault() const { return faulty_step != never; }
    /// From the plan's `faults`, after the window from `first`.
    void include(std::span<const std::int32_t> faults, Step first, Precision precision);
};

}  // namespace dapple
