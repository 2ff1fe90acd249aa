#include "solver/stepping/feature_search.hpp"

#include <algorithm>
#include <queue>
#include "solver/formula/calculus.hpp"

namespace dapple {
namespace {

NodeId slope_in_time(Graph& graph, NodeId formula) {
    const NodeId time = graph.leaf(Op::time);
    const auto is_known = [&](NodeId part) {
        return describe(graph[part].op).apply == nullptr || (graph[part].uses & uses_time) == 0;
    };
    return differentiate(graph, formula, is_known,
                         [&](NodeId part) { return zero(graph).number(part == time ? 1 : 0); })
        .id;
}

void include(Interval& values, double value) {
    if (std::isfinite(value)) values = hull(values, Interval::of(value));
}

}  // namespace

FeatureSearch::FeatureSearch(Graph& graph, NodeId formula, double negligible)
    : graph_(graph),
      negligible_(negligible),
      leaves_(graph.walk({formula})),
      value_(graph, {formula}),
      bounds_(graph, {formula}),
      slope_(graph, {slope_in_time(graph, formula)}) {
    std::erase_if(leaves_, [&](NodeId id) { return !graph[id].is_field || !graph[id].operands.empty(); });
}

Interval FeatureSearch::span_of(const Box& box) const {
    const auto time = [&](Step step) { return steps_.start + static_cast<double>(step) * steps_.length; };
    return {std::max(time(box.sides[0].first), steps_.times.low),
            std::min(time(box.sides[0].second + 1), steps_.times.high)};
}

Interval FeatureSearch::leaf_bounds(const Box& box, NodeId id, const Interval& times) const {
    if (graph_[id].op == Op::time) return times;
    const auto number = static_cast<std::size_t>(std::ranges::find(leaves_, id) - leaves_.begin());
    const auto level = [&, &own = levels_.at(number)](Step index) {
        return own.first + static_cast<double>(index) * own.spacing;
    };
    return {level(box.sides[number + 1].first), level(box.sides[number + 1].second)};
}

Interval FeatureSearch::bound(IntervalEvaluator& evaluator, const Box& box, const Interval& times) {
    const auto leaf = [&](NodeId id) { return leaf_bounds(box, id, times); };
    return evaluator.evaluate(std::cref(leaf))[0];
}

double FeatureSearch::value_at(const Box& point, double time) {
    const auto leaf = [&](NodeId id) { return leaf_bounds(point, id, {time, time}).low; };
    return value_.evaluate(std::cref(leaf))[0];
}

// Boxes of about the same room are taken deepest first, so that the search soon comes down to single steps.
void FeatureSearch::assess(Box& box, int depth) {
    const Interval span = span_of(box);
    --budget_;
    box.room = span.low < span.high ? bound(bounds_, box, span).width() : 0;
    if (box.room > negligible_) {
        if (!steps_.may_hold_jumps && (bounds_.may_jump() || bounds_.may_turn())) {
            box.room = INFINITY;
        } else if (!bounds_.may_jump()) {
            box.room = std::fmin(box.room, bound(slope_, box, span).width() * steps_.length / 4);
            if (bounds_.may_turn()) box.room *= steps_.allowed_share / steps_.corner_share;
        }
    }
    box.priority = {std::ilogb(box.room) / 2, depth, -box.sides[0].first};
}

// It probes at the golden section, which no period divides, and first where the bounds reach furthest beyond the band.
bool FeatureSearch::leaves_band(const Box& point, const Interval& times, const std::function<Interval(double)>& band) {
    std::priority_queue<std::tuple<double, double, double>> waiting;
    const auto consider = [&](double from, double to) {
        const Interval bounds = bound(bounds_, point, {from, to}), early = band(from), late = band(to);
        const double excess =
            std::max(std::max(early.low, late.low) - bounds.low, bounds.high - std::min(early.high, late.high));
        if (!(excess <= 0)) waiting.emplace(std::isnan(excess) ? INFINITY : excess, to - from, from);
    };
    for (consider(times.low, times.high); !waiting.empty() && --budget_ >= 0;) {
        const auto [excess, width, from] = waiting.top();
        waiting.pop();
        const double to = std::min(from + width, times.high), inner = std::lerp(from, to, 0.381966);
        const double value = value_at(point, inner);
        if (inner <= from || inner >= to || !std::isfinite(value)) continue;
        if (!band(inner).holds(value)) return true;
        consider(from, inner);
        consider(inner, to);
    }
    return false;
}

bool FeatureSearch::holds_feature(const Box& point) {
    if (point.room == INFINITY && !steps_.may_hold_jumps) return true;
    const Interval span = span_of(point);
    const double first = value_at(point, span.low), last = value_at(point, span.high);
    if (!std::isfinite(first + last)) return false;
    bound(bounds_, point, span);
    // A power of time is as far from straight in a short first step as in a long one, but not against what follows it.
    const double share = bounds_.may_turn() ? steps_.corner_share : steps_.allowed_share;
    Interval around = hull(Interval::of(first), Interval::of(last));
    for (const double reach : {-1.03, -0.23, 0.0, 0.23, 1.03})
        include(around, value_at(point, span.middle() + reach * 1.6 / share * steps_.length));
    variation_ = std::max(variation_, around.width());
    constexpr double rounding = 1e-12;
    const double allowed = share * around.width() + negligible_ + rounding * around.magnitude();
    if (!bounds_.may_jump()) {
        return leaves_band(point, span, [&](double time) {
            return Interval::around(std::lerp(first, last, (time - span.low) / span.width()), allowed);
        });
    }
    const double gap = steps_.jump_gap * steps_.length, before = value_at(point, span.low - gap),
                 after = value_at(point, span.high + gap);
    const Interval lasting = hull(Interval::of(before), Interval::of(after)) + Interval::around(0, allowed);
    return leaves_band(point, span, [&](double) { return lasting; });
}

std::optional<Step> FeatureSearch::find(const Steps& steps, const LevelsOf& levels_of) {
    constexpr Step least_budget = 400;
    steps_ = steps;
    variation_ = 0;
    budget_ = least_budget + steps.count / 2;
    levels_.clear();
    Box whole{{{0, steps.count - 1}}};
    for (const NodeId leaf : leaves_)
        whole.sides.emplace_back(0, levels_.emplace_back(levels_of(graph_[leaf])).count - 1);
    assess(whole, 0);
    std::priority_queue<Box> waiting;
    // Bounds that overstate for ever use up the budget, and are then taken to hold no feature.
    for (waiting.push(std::move(whole)); !waiting.empty() && budget_ > 0;) {
        Box box = waiting.top();
        waiting.pop();
        if (box.room <= steps.allowed_share * variation_ + negligible_) continue;
        auto& side = *std::ranges::max_element(box.sides, {}, [](const auto& own) { return own.second - own.first; });
        const auto [low, high] = side;
        if (low == high) {
            if (holds_feature(box)) return box.sides[0].first;
            continue;
        }
        const int depth = std::get<1>(box.priority) + 1;
        const Step middle = low + (high - low) / 2;
        for (const auto& half : {std::pair(low, middle), {middle + 1, high}}) {
            side = half;
            assess(box, depth);
            waiting.push(box);
        }
    }
    return std::nullopt;
}

}  // namespace dapple
