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
    double dt = 0;       ///< The step whose coefficients it reads; 0 for the present one.
    Step counter = 0;    ///< It decides the random numbers.
    double elapsed = 0;  ///< Since the histories were last updated.
};

/// The work of a launch that closes the step before a boundary, opens the one after it, or both.
Span span_of(Role role, bool closes, bool opens);

/// Calls `enqueue(pass, span)` for all the stages of one step.
void each_stage(const Plan& plan, const StagePlan& stages, Span span,
                const std::function<void(PassId, const Span&)>& enqueue);

/// Calls `enqueue(launch, span)` for the launches that open `steps` steps from `first`, and if it `ends`, for
/// those that then close the last. Returns whether no step is open afterwards.
template <class Enqueue>
bool launch_window(const Plan& plan, Step first, int steps, bool ends, bool is_settled, const Enqueue& enqueue) {
    if (const Launch& only = plan.cycle[0][0]; only.role == Role::repeats) {
        enqueue(only, Span{1, steps, 1, 1, first});
        return true;
    }
    for (int offset = 0; offset < steps + (ends ? 1 : 0); ++offset) {
        for (const Launch& launch : plan.cycle[static_cast<std::size_t>(first + offset) % plan.cycle.size()]) {
            const bool closes = !is_settled && launch.role != Role::opens && launch.role != Role::repeats;
            const bool opens = offset < steps && launch.role != Role::closes;
            if (!closes && !opens) continue;
            Span span = span_of(launch.role, closes, opens);
            span.first_half = 2 * offset + (closes ? 0 : 1);
            span.window_step = first;
            enqueue(Launch{launch.pass, launch.role, launch.feeds_halos && opens, launch.is_staged}, span);
        }
        is_settled = offset == steps;
    }
    return is_settled;
}

/// The one stepping loop, for a single run and for a batch. It takes the steps a window at a time, and with `closes`
/// also finishes the last. `prepare(first, steps)` comes before each window, and `collect(first)` after it, which
/// returns whether to go on.
template <class Prepare, class Enqueue, class Collect>
void run_windows(const Plan& plan, Step first, Step count, bool closes, bool& is_settled, const Prepare& prepare,
                 const Enqueue& enqueue, const Collect& collect) {
    for (const Step end = first + count; first < end || (closes && !is_settled);) {
        const auto steps = static_cast<int>(std::min(end - first, static_cast<Step>(plan.window_steps)));
        prepare(first, steps);
        is_settled = launch_window(plan, first, steps, closes && first + steps == end, is_settled, enqueue);
        if (!collect(first)) return;
        first += steps;
    }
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
