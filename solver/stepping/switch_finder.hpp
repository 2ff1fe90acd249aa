#pragma once

#include "solver/formula/evaluator.hpp"
#include "solver/formula/interval.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// Finds the times at which the switches in a problem's rates change, by bisection with interval arithmetic. It misses
/// none, however short, and finds each to the rounding of time. The corners of series count as switches.
class SwitchFinder {
public:
    explicit SwitchFinder(const Problem& problem);
    SwitchFinder(const SwitchFinder&) = delete;
    SwitchFinder& operator=(const SwitchFinder&) = delete;

    [[nodiscard]] bool has_switches() const { return !switches_.empty() || !corners_.empty(); }
    /// So far from a switch, rounding cannot change the side that a time is on.
    [[nodiscard]] double margin(double time) const;

    /// The first switch after `from`; perhaps none if that is after `limit`. Its time depends on `from` alone. Throws
    /// InputError if it cannot be located.
    std::optional<double> next(double from, double limit);

private:
    std::optional<double> search(double from, double to);
    std::vector<double> sides_at(double time);
    [[noreturn]] void refuse(double from, double to) const;

    const Problem& problem_;
    Graph graph_;
    std::vector<NodeId> switches_, sides_;  ///< A side is a whole number that changes where its switch does.
    std::vector<double> corners_;
    Evaluator at_time_;
    IntervalEvaluator over_times_;
    double from_ = NAN, searched_ = 0;
    std::optional<double> found_;
    std::size_t effort_ = 0;
};

/// The formulas that the steps compute.
std::vector<NodeId> stepping_formulas(const Problem& problem);

}  // namespace dapple
