#pragma once

#include <optional>
#include "solver/formula/evaluator.hpp"
#include "solver/formula/interval.hpp"
#include "solver/model/clock.hpp"

namespace dapple {

/// Looks for a step in which a formula of time is far from a straight line, for any values of its other leaves. The
/// stages of such a step may all miss a pulse, and then no estimate of the error can see it.
///
/// It halves boxes of steps and of values, the most suspect first, and drops those whose interval bounds leave no room
/// for a feature. What it finds depends on its arguments alone.
class FeatureSearch {
public:
    /// The values that a leaf takes.
    struct Levels {
        double first = 0, spacing = 0;
        Step count = 1;
    };
    using LevelsOf = std::function<Levels(const Node& leaf)>;

    struct Steps {
        double start = 0, length = 1;
        Step count = 1;
        Interval times{};  ///< Between two switches.
        /// Of the formula's variation around a step, by which it may leave the line between the step's ends.
        double allowed_share = 0;
        double corner_share = 0;     ///< The same for a step with a corner, whose error no estimate need see.
        double jump_gap = 0;         ///< The steps for which a jump must last.
        bool may_hold_jumps = true;  ///< Else no step may hold a jump or a corner.
    };

    /// The graph must outlive it. Features below `negligible` do not count.
    FeatureSearch(Graph& graph, NodeId formula, double negligible);

    /// One such step, and not always the first.
    std::optional<Step> find(const Steps& steps, const LevelsOf& levels_of);

private:
    /// Its first side counts steps, and the others the levels of the leaves. The ends belong to it.
    struct Box {
        std::vector<std::pair<Step, Step>> sides;
        double room = 0;  ///< A bound on the feature.
        std::tuple<int, int, Step> priority{};

        bool operator<(const Box& other) const { return priority < other.priority; }
    };

    [[nodiscard]] Interval span_of(const Box& box) const;
    [[nodiscard]] Interval leaf_bounds(const Box& box, NodeId id, const Interval& times) const;
    Interval bound(IntervalEvaluator& evaluator, const Box& box, const Interval& times);
    double value_at(const Box& point, double time);
    void assess(Box& box, int depth);
    bool holds_feature(const Box& point);
    bool leaves_band(const Box& point, const Interval& times, const std::function<Interval(double)>& band);

    const Graph& graph_;
    double negligible_;
    std::vector<NodeId> leaves_;
    Evaluator value_;
    IntervalEvaluator bounds_, slope_;

    // Of one search.
    Steps steps_;
    std::vector<Levels> levels_;
    double variation_ = 0;  ///< The greatest around any step that has been examined.
    Step budget_ = 0;
};

}  // namespace dapple
