#pragma once

#include "solver/stepping/scheme_costs.hpp"
#include "solver/stepping/steady_watch.hpp"
#include "solver/stepping/step_watch.hpp"
#include "solver/stepping/timeline.hpp"

namespace dapple {

/// The mean size of the steps over a run, at a bounded count of times.
struct StepHistory {
    struct Sample {
        double time, steps_taken;
    };

    std::vector<Sample> samples;
    double stride = 1;

    void add(double time, Step steps_taken);
};

/// By name, as a checkpoint keeps them. Those of the species are in the order of their names.
using StoredSteps = NamedNumbers;

/// Why the numerics are chosen again. Each includes those before it.
enum class Occasion {
    routine,  ///< So many steps have passed.
    event,    ///< Formulas have set the state.
    given     ///< The user has set fields or parameters.
};

/// All that the choice of steps depends on, besides the fields. A checkpoint holds it.
struct IntegratorState {
    RunPosition position;
    RunPosition sound;  ///< Of Copy::sound. Controlled steps keep the two the same.
    bool is_controlled = false;
    double first_unsafe_time = NAN;  ///< Of a given dt.
    Sizes sizes;
    StepSizeControl size;
    StepWatch watch;
    StepHistory history;
    SteadyWatch steady;
    SchemeCosts costs;

    Step branch_steps = 0;  ///< From the position to the state that is shown, inside a window.
    double stiffness = 0;   ///< The reaction's fastest rate, as last measured.
    /// By species. The greatest change in a step of the last window, as a share of its size, for each dt.
    std::vector<double> paces;
    /// By species. For one that can regrow and has underflowed, the logarithm of what it would be.
    std::vector<double> lost_levels;
    std::vector<double> coefficients;  ///< A bound on each of the problem's bounded_coefficients(); NaN until measured.
    Step next_review = Step{1} << 50, last_review = -1;  ///< In steps taken.
    Occasion occasion = Occasion::routine;

    IntegratorState() = default;
    explicit IntegratorState(const Problem& problem);
    /// All but the constants.
    void forget_coefficients(const Problem& problem);

    /// `shown_offset` is that of the moment which the fields belong to.
    [[nodiscard]] StoredSteps stored(const Problem& problem, double shown_offset) const;
    static bool is_in(const StoredSteps& stored);
    /// With that offset. A number that is missing has its value at the start of a run. Throws InputError if
    /// they do not suit the problem.
    static std::pair<IntegratorState, double> from_stored(const Problem& problem, const StoredSteps& stored);
};

}  // namespace dapple
