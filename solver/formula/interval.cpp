#include "solver/formula/interval.hpp"

#include <algorithm>
#include <numbers>
#include <unordered_map>

#include "solver/formula/calculus.hpp"
#include "solver/formula/time_series.hpp"

namespace dapple {
namespace {

constexpr double pi = std::numbers::pi;

Interval between(double a, double b) { return hull(Interval::of(a), Interval::of(b)); }

Interval truth_within(bool surely, bool possibly) { return {surely ? 1.0 : 0.0, possibly ? 1.0 : 0.0}; }

Interval is_true(const Interval& a) { return truth_within(!a.holds(0), !a.is_zero()); }

Interval absolute(const Interval& a) {
    return {a.holds(0) ? 0 : std::min(std::abs(a.low), std::abs(a.high)), a.magnitude()};
}

Interval monotonic(Op op, const Interval& a) {
    return between(describe(op).apply({a.low}), describe(op).apply({a.high}));
}

/// Whether it holds offset + n * period for a whole n.
bool holds_repeat(const Interval& a, double offset, double period) {
    return !a.is_finite() || std::floor((a.high - offset) / period) * period + offset >= a.low;
}

Interval sinusoid(Op op, const Interval& a, double crest) {
    const Interval ends = monotonic(op, a);
    return {holds_repeat(a, crest + pi, 2 * pi) ? -1 : ends.low, holds_repeat(a, crest, 2 * pi) ? 1 : ends.high};
}

Interval power(const Interval& base, const Interval& exponent) {
    if (exponent.width() == 0 && exponent.low == std::floor(exponent.low)) {
        const double n = std::abs(exponent.low);
        const Interval size = n == 2 || std::fmod(n, 2) == 0 ? absolute(base) : base;
        const auto raise = [n](double own) { return n == 2 ? own * own : std::pow(own, n); };
        const Interval raised{raise(size.low), raise(size.high)};
        return exponent.low < 0 ? Interval::of(1) / raised : raised;
    }
    if (base.low < 0) return {};
    return hull(between(std::pow(base.low, exponent.low), std::pow(base.low, exponent.high)),
                between(std::pow(base.high, exponent.low), std::pow(base.high, exponent.high)));
}

Interval modulo(const Interval& a, const Interval& b) {
    const Interval wraps = monotonic(Op::floor, a / b);
    return wraps.width() == 0 && wraps.is_finite() ? a - wraps * b : hull(Interval::of(0), b);
}

Interval angle(const Interval& y, const Interval& x) {
    if (y.holds(0) && x.low <= 0) return {-pi, pi};
    return hull(between(std::atan2(y.low, x.low), std::atan2(y.low, x.high)),
                between(std::atan2(y.high, x.low), std::atan2(y.high, x.high)));
}

/// Near 0 every ratio f(z)/z stays within |z| of 1.
Interval ratio_through_one(const Interval& a, const Interval& b) {
    if (b.magnitude() < 0.5) return Interval::around(1, b.magnitude());
    return b.holds(0) ? Interval{} : a / b;
}

}  // namespace

Interval hull(const Interval& a, const Interval& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval operator+(const Interval& a, const Interval& b) { return between(a.low + b.low, a.high + b.high); }

Interval operator-(const Interval& a) { return {-a.high, -a.low}; }

Interval operator-(const Interval& a, const Interval& b) { return a + -b; }

Interval operator*(const Interval& a, const Interval& b) {
    const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
    return hull(between(times(a.low, b.low), times(a.low, b.high)),
                between(times(a.high, b.low), times(a.high, b.high)));
}

Interval operator/(const Interval& a, const Interval& b) {
    if (b.low < 0 && b.high > 0) return a * Interval{};
    if (b.low < 0) return -(a / -b);
    return a * Interval{1 / std::abs(b.high), 1 / std::abs(b.low)};
}

Interval bound_operation(Op op, const IntervalArguments& arguments) {
    const Interval &a = arguments[0], &b = arguments[1];
    switch (op) {
        case Op::profile: return a;
        case Op::add: return a + b;
        case Op::subtract: return a - b;
        case Op::multiply: return a * b;
        case Op::divide: return a / b;
        case Op::less: return truth_within(a.high < b.low, a.low < b.high);
        case Op::less_equal: return truth_within(a.high <= b.low, a.low <= b.high);
        case Op::greater: return bound_operation(Op::less, {b, a});
        case Op::greater_equal: return bound_operation(Op::less_equal, {b, a});
        case Op::equal: return Interval::of(1) - is_true(a - b);
        case Op::not_equal: return is_true(a - b);
        case Op::logical_and: return is_true(a) * is_true(b);
        case Op::logical_or: return is_true(is_true(a) + is_true(b));
        case Op::logical_not: return Interval::of(1) - is_true(a);
        case Op::choose: return a.is_zero() ? arguments[2] : a.holds(0) ? hull(b, arguments[2]) : b;
        case Op::ratio: return ratio_through_one(a, b);
        case Op::sin: return sinusoid(op, a, pi / 2);
        case Op::cos: return sinusoid(op, a, 0);
        case Op::tan: return holds_repeat(a, pi / 2, pi) ? Interval{} : monotonic(op, a);
        case Op::atan2: return angle(a, b);
        case Op::abs: return absolute(a);
        case Op::cosh:
        case Op::sech: return monotonic(op, absolute(a));
        case Op::mod: return modulo(a, b);
        case Op::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
        case Op::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
        case Op::hypot: return {std::hypot(absolute(a).low, absolute(b).low), std::hypot(a.magnitude(), b.magnitude())};
        case Op::pow: return power(a, b);
        default: return monotonic(op, a);
    }
}

Interval bound_random(Op op) {
    constexpr double farthest_normal = 9.5;  // Box-Muller from 64 bits
    return op == Op::rand ? Interval{0, 1} : Interval::around(0, farthest_normal);
}

Interval Rounding::operator()(const Interval& exact) const {
    if (relative == 0) return exact;
    const double size = exact.magnitude();
    return size < largest ? exact + Interval::around(0, relative * size + absolute) : Interval{};
}

IntervalEvaluator::IntervalEvaluator(const Graph& graph, const std::vector<NodeId>& roots, const Rounding& rounding,
                                     const Graph::Filter& is_given)
    : graph_(graph), rounding_(rounding), results_(roots.size()) {
    const auto is_computed = [&](const Node& node) {
        return !node.is_constant() && (describe(node.op).apply != nullptr || node.op == Op::profile) &&
               !(is_given && is_given(node));
    };
    std::unordered_map<NodeId, std::size_t> register_of;
    for (const NodeId id : graph.walk(roots, is_computed)) {
        const Node& node = graph[id];
        register_of[id] = registers_.size();
        // A whole exponent must stay whole.
        registers_.push_back(node.value == std::floor(node.value) ? Interval::of(node.value)
                                                                  : rounding(Interval::of(node.value)));
        Instruction& instruction = instructions_.emplace_back(Instruction{id, !is_computed(node), {}});
        for (std::size_t i = 0; is_computed(node) && i < node.operands.size(); ++i)
            instruction.sources.at(i) = register_of.at(node.operands[i]);
    }
    for (const NodeId root : roots) root_registers_.push_back(register_of.at(root));
}

std::span<const Interval> IntervalEvaluator::evaluate(const Inputs& inputs) {
    may_jump_ = may_turn_ = false;
    for (std::size_t i = 0; i < instructions_.size(); ++i) {
        const auto& [id, is_input, sources] = instructions_[i];
        const Node& node = graph_[id];
        if (is_input) {
            if (!node.is_constant()) registers_[i] = inputs(id);
            continue;
        }
        const Interval &a = registers_[sources[0]], &b = registers_[sources[1]];
        const bool is_square = node.op == Op::multiply && sources[0] == sources[1];
        registers_[i] =
            is_square ? power(a, Interval::of(2)) : bound_operation(node.op, {a, b, registers_[sources[2]]});
        if (node.op == Op::series) {
            const TimeSeries& series = graph_.series_of(node);
            registers_[i] = node.index % 2 == 0 ? series.bounds(a) : Interval::around(0, series.steepest_slope());
        }
        // In floating point, even 0 times what is not finite is not a number.
        const auto is_unknown = [&, &own = sources](std::size_t operand) {
            return !registers_[own[operand]].is_finite();
        };
        if (rounding_.relative > 0 &&
            (is_unknown(0) || is_unknown(node.operands.size() / 2) || (node.op == Op::divide && b.holds(0))))
            registers_[i] = {};
        if (!can_jump(node.op) || node.op == Op::mod) registers_[i] = rounding_(registers_[i]);
        if (!node.is_field && (node.op == Op::min || node.op == Op::max || node.op == Op::abs)) {
            const Interval gap = node.op == Op::abs ? a : a - b;
            may_turn_ = may_turn_ || (gap.low < 0 && gap.high > 0);
        }
        if (!can_jump(node.op)) continue;
        const Interval branch = node.op == Op::mod      ? monotonic(Op::floor, a / b)
                                : node.op == Op::choose ? is_true(a)
                                                        : registers_[i];
        may_jump_ = may_jump_ || branch.width() > 0;
    }
    for (std::size_t i = 0; i < results_.size(); ++i) results_[i] = registers_[root_registers_[i]];
    return results_;
}

}  // namespace dapple
