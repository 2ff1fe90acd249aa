#pragma once

#include <cmath>
#include <functional>

#include "solver/formula/graph.hpp"

// Interval arithmetic: bounds on a formula from bounds on what it reads. They are not rounded outwards.
namespace dapple {

/// Ends may be infinite. Where an operation may be undefined, its result is the whole line.
struct Interval {
    double low = -INFINITY, high = INFINITY;

    static Interval of(double value) { return std::isnan(value) ? Interval{} : Interval{value, value}; }
    static Interval around(double centre, double radius) { return {centre - radius, centre + radius}; }
    [[nodiscard]] double width() const { return low == high ? 0 : high - low; }
    [[nodiscard]] double middle() const { return low / 2 + high / 2; }
    [[nodiscard]] double magnitude() const { return std::fmax(-low, high); }
    [[nodiscard]] bool holds(double value) const { return low <= value && value <= high; }
    [[nodiscard]] bool is_zero() const { return low == 0 && high == 0; }
    [[nodiscard]] bool is_finite() const { return std::isfinite(low) && std::isfinite(high); }
};

Interval hull(const Interval& a, const Interval& b);
Interval operator+(const Interval& a, const Interval& b);
Interval operator-(const Interval& a);
Interval operator-(const Interval& a, const Interval& b);
/// Zero times anything is zero, and so is zero over anything.
Interval operator*(const Interval& a, const Interval& b);
Interval operator/(const Interval& a, const Interval& b);

using IntervalArguments = std::array<Interval, max_operands>;

/// Of a pointwise operation.
Interval bound_operation(Op op, const IntervalArguments& arguments);
/// Of rand() or randn().
Interval bound_random(Op op);

/// What one operation in floating point may lose.
struct Rounding {
    double relative = 0, absolute = 0;
    double largest = INFINITY;  ///< Beyond it, nothing is known.

    [[nodiscard]] Interval operator()(const Interval& exact) const;
};

/// Bounds formulas as often as needed.
class IntervalEvaluator {
public:
    /// The graph must outlive it. Nodes that `is_given` accepts are inputs too.
    IntervalEvaluator(const Graph& graph, const std::vector<NodeId>& roots, const Rounding& rounding = {},
                      const Graph::Filter& is_given = {});

    /// Gives the bounds of a node that is neither constant nor pointwise.
    using Inputs = std::function<Interval(NodeId)>;
    /// One for each root, valid until the next call.
    std::span<const Interval> evaluate(const Inputs& inputs);
    /// Whether a comparison, or another operation that jumps, may have switched within the last bounds.
    [[nodiscard]] bool may_jump() const { return may_jump_; }
    /// Whether a min(), max() or abs() that is the same at every point may have changed its branch.
    [[nodiscard]] bool may_turn() const { return may_turn_; }

private:
    struct Instruction {
        NodeId node;
        bool is_input;
        std::array<std::size_t, max_operands> sources;
    };

    const Graph& graph_;
    std::vector<Instruction> instructions_;
    Rounding rounding_;
    std::vector<std::size_t> root_registers_;
    std::vector<Interval> registers_, results_;
    bool may_jump_ = false, may_turn_ = false;
};

}  // namespace dapple
