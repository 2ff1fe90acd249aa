#pragma once

#include "solver/plan/window.hpp"
#include "solver/stepping/feature_check.hpp"
#include "solver/stepping/step_size_control.hpp"
#include "solver/stepping/switch_finder.hpp"

namespace dapple {

/// Where a run stands on its way.
struct RunPosition {
    Moment moment;
    Step steps_taken = 0;    ///< Of any size.
    double last_switch = 0;  ///< Its time, or that of the start.
};

/// The moments at which a step must end, which are the events and the switches; and the steps that lie between them.
class Timeline {
public:
    explicit Timeline(const Problem& problem) : problem_(problem), switches_(problem), features_(problem) {}

    /// The next such moment; perhaps Moment::last() if that is after the horizon.
    Moment next_break(const RunPosition& position, const Moment& horizon);
    /// Notes the switches that the position has reached.
    void pass_switches(RunPosition& position);

    /// That of the position, on the later side of a switch there.
    double time_after_switches(const RunPosition& position) {
        return std::max(problem_.clock.time(position.moment), times_until(position, position.moment).low);
    }

    /// So many steps of dt. No break may lie inside them.
    Stretch whole_steps(const RunPosition& position, Step count);
    /// Equal steps up to a moment.
    Stretch steps_to(const RunPosition& position, const Moment& end, Step count);
    /// The halves of those.
    Stretch halves_to(const RunPosition& position, const Moment& end, Step count);

    FeatureCheck& features() { return features_; }
    /// The first step of a window that passes over a feature of time.
    std::optional<FeatureCheck::Feature> first_feature(const RunPosition& position, const Window& window);
    /// The first step of dt that does, from the position on; or the end of the steps that it has looked at, which lies
    /// ahead.
    Step next_doubtful_step(const RunPosition& position);

    /// After the run has gone back.
    void forget_scan() { std::get<0>(scanned_) = -1; }

private:
    std::optional<double> next_switch(const RunPosition& position, const Moment& horizon);
    [[nodiscard]] Moment moment_of_switch(double time) const;
    Interval times_until(const RunPosition& position, const Moment& end);

    const Problem& problem_;
    SwitchFinder switches_;
    FeatureCheck features_;
    std::tuple<Step, double, Step> scanned_{-1, 0, 0};  ///< A block of steps, the switch before it, and what was found.
};

}  // namespace dapple
