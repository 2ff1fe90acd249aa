#pragma once

#include <deque>
#include "solver/model/problem.hpp"
#include "solver/stepping/feature_search.hpp"
#include "solver/support/bounds.hpp"

namespace dapple {

/// Finds steps that would pass over a feature of a term: a pulse in a formula of time, anywhere on the grid; or a
/// narrow function of a species, which crosses it in one step.
class FeatureCheck {
public:
    explicit FeatureCheck(const Problem& problem);
    FeatureCheck(const FeatureCheck&) = delete;
    FeatureCheck& operator=(const FeatureCheck&) = delete;

    struct Feature {
        Step step = 0;
        NodeId term = 0;  ///< In the problem's graph.
    };

    [[nodiscard]] bool has_forcing() const { return !forcing_.empty(); }
    /// The first of some equal steps that passes over a feature of time. Their times are kept within `times`, which lie
    /// between two switches. A given dt need only see the feature, and controlled steps must resolve it.
    std::optional<Feature> first_in_forcing(double start, double length, Step count, const Interval& times,
                                            bool is_given);

    /// Of one species in a window.
    struct Passage {
        Bounds values;           ///< From its start to its end.
        double change = 0;       ///< In a step.
        double range = 0;        ///< Over the whole run.
        bool is_uniform = true;  ///< Else some point lies within any feature, and shows its error.
    };
    /// A term whose feature the steps of a window may have crossed.
    std::optional<NodeId> crossed_term(const Interval& times, double length, const std::vector<Passage>& passages);

private:
    struct Term {
        NodeId written;
        FeatureSearch search;
        std::vector<std::size_t> species{};
        bool is_timed = false, is_in_history = false;
    };

    /// An operation that jumps, of species alone.
    struct Jump {
        NodeId written;
        IntervalEvaluator bounds;
        std::vector<std::size_t> species{};
    };

    void add_forcing(NodeId formula);
    void add_crossed(NodeId formula, bool is_in_history);
    [[nodiscard]] FeatureSearch::Levels fixed_levels(const Node& leaf) const;

    const Problem& problem_;
    Graph graph_;
    std::deque<Term> forcing_, crossed_;
    std::deque<Jump> jumps_;
};

}  // namespace dapple
