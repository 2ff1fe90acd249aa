#pragma once

#include <algorithm>

#include "app/run/stop_control.hpp"

namespace dapple {

/// Takes enough steps at a time to keep a device busy, and few enough to obey a signal soon.
class Pace {
public:
    explicit Pace(double seconds = 0.05) : seconds_(seconds) {}

    /// Calls `advance` with at most `most` steps.
    template <class Advance>
    void take(Step most, const Advance& advance) {
        constexpr double most_growth = 4;
        const Step steps = std::min(steps_, most);
        const Stopwatch watch;
        advance(steps);
        const double fitting = static_cast<double>(steps) * seconds_ / watch.seconds();
        steps_ = static_cast<Step>(std::clamp(fitting, 1.0, most_growth * static_cast<double>(steps_)));
    }

private:
    double seconds_;
    Step steps_ = 1;
};

}  // namespace dapple
