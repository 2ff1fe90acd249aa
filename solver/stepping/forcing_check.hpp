#pragma once

#include <deque>
#include "solver/formula/evaluator.hpp"
#include "solver/formula/interval.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// Finds steps that would pass over a feature of a formula of time, such as a narrow Gaussian pulse. The stages of such
/// a step never see the feature, so no comparison of steps can. A formula that also depends on position is followed at
/// a few points. The times must lie between two switches.
class ForcingCheck {
public:
    explicit ForcingCheck(const Problem& problem);
    ForcingCheck(const ForcingCheck&) = delete;
    ForcingCheck& operator=(const ForcingCheck&) = delete;

    [[nodiscard]] bool has_forcing() const { return !probes_.empty(); }
    /// Whether some formula goes well beyond its values at the stages of this step.
    bool hides_feature(const Interval& step);
    /// The first of the steps of dt from `first` up to `end` that does, or `never`. Their times are kept within
    /// `times`.
    Step first_hiding_step(Step first, Step end, const Interval& times);

private:
    /// One formula at one point.
    struct Probe {
        std::size_t formula;
        std::array<double, 3> position;
        std::vector<double> inputs;
    };

    struct Formulas {
        Evaluator value;
        IntervalEvaluator bounds, slope;
    };

    [[nodiscard]] double leaf_value(const Probe& probe, NodeId id, double time) const;
    Interval bound(IntervalEvaluator& evaluator, const Probe& probe, const Interval& times) const;
    double value_at(const Probe& probe, double time);
    Interval at_stages(const Probe& probe, const Interval& step);
    bool hides_feature(const Probe& probe, const Interval& step);
    bool leaves(const Probe& probe, const Interval& times, const Interval& allowed, int& budget);
    Step first_hiding_step(const Probe& probe, Step first, Step end, const Interval& times, double scale);

    const Problem& problem_;
    Graph graph_;
    std::deque<Formulas> formulas_;
    std::vector<Probe> probes_;
};

}  // namespace dapple
