#pragma once

#include <algorithm>
#include "solver/simulation.hpp"
#include "solver/support/stopwatch.hpp"

namespace dapple {

/// Takes enough steps at a time to keep a device busy, and few enough to obey a signal soon.
class Pace {
public:
    explicit Pace(double seconds = 0.05) : seconds_(seconds) {}

    /// Calls `advance` with at most `most` steps. It returns how many it has taken.
    template <class Advance>
    void take(Step most, const Advance& advance) {
        constexpr double most_growth = 4;
        const Stopwatch watch;
        const Step taken = std::max<Step>(1, advance(std::min(steps_, most)));
        const double fitting = static_cast<double>(taken) * seconds_ / watch.seconds();
        steps_ = static_cast<Step>(std::clamp(fitting, 1.0, most_growth * static_cast<double>(steps_)));
    }

    void advance(Simulation& simulation, Step target) {
        take(never, [&](Step steps) {
            const Step before = simulation.steps_taken();
            simulation.advance_towards(target, steps);
            return simulation.steps_taken() - before;
        });
    }

private:
    double seconds_;
    Step steps_ = 1;
};

}  // namespace dapple
