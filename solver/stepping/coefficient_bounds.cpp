// How the Integrator bounds the coefficients that decide the stages of a local method, and a stabiliser.
#include <algorithm>
#include <cmath>
#include <set>

#include "solver/formula/evaluator.hpp"
#include "solver/formula/interval.hpp"
#include "solver/stepping/integrator.hpp"

namespace dapple {
namespace {

/// Where a formula of time alone is greatest, or least if `sign` is -1. Bounds find even a short pulse, since the span
/// with the highest is halved again and again.
double extreme_time(IntervalEvaluator& formula, const Interval& times, double sign) {
    constexpr int halvings = 40;
    const auto highest = [&](const Interval& span) {
        const Interval values = formula.evaluate([&](NodeId) { return span; })[0];
        const double bound = sign > 0 ? values.high : -values.low;
        return std::isnan(bound) ? -INFINITY : bound;
    };
    std::multimap<double, Interval, std::greater<>> spans;
    spans.emplace(highest(times), times);
    std::pair best(highest(Interval::of(times.low)), times.low);
    for (int i = 0; i < halvings && spans.begin()->first > best.first + 0.02 * std::abs(best.first); ++i) {
        const auto next =
            std::prev(spans.upper_bound(spans.begin()->first));  // among equals, the latest and so the shortest
        const Interval span = spans.extract(next).mapped();
        best = std::max(best, {highest(Interval::of(span.middle())), span.middle()});
        for (const Interval& half : {Interval{span.low, span.middle()}, {span.middle(), span.high}})
            spans.emplace(highest(half), half);
    }
    return best.second;
}

/// At which the parts of the formulas that depend on time alone have their extremes.
std::set<double> telling_times(const Graph& graph, const std::vector<NodeId>& formulas, const Interval& times) {
    constexpr std::size_t most_times = 8;
    const auto is_of_time = [](const Node& node) { return (node.uses & ~uses_parameter) == uses_time; };
    std::set<double> found;
    for (const NodeId id : graph.walk(formulas, std::not_fn(is_of_time))) {
        if (!is_of_time(graph[id]) || found.size() >= most_times) continue;
        IntervalEvaluator formula(graph, {id});
        found.insert({extreme_time(formula, times, 1), extreme_time(formula, times, -1)});
        // What t does inside a field is not known, so some times between serve too.
        if (graph[id].op == Op::time)
            found.insert({times.low + 0.382 * times.width(), times.low + 0.707 * times.width()});
    }
    found.erase(times.low);
    return found;
}

/// Bounds rise in notches, so that a scheme's coefficients serve for long.
double next_notch(double bound) {
    constexpr double notches_per_doubling = 8;
    return std::exp2(std::ceil(notches_per_doubling * std::log2(bound)) / notches_per_doubling);
}

}  // namespace

std::vector<double> Integrator::greatest_coefficients(double time) {
    if (!plan_.gauges.empty()) engine_.apply(plan_.gauging, {time});
    const std::vector<double> scalars = plan_.gauges.empty() ? std::vector<double>{} : engine_.scalars();
    std::vector<double> values;
    for (const NodeId id : bounded_) {
        const auto gauge = plan_.gauges.find(id);
        const double value = gauge != plan_.gauges.end() ? scalars[gauge->second]
                             : problem_.graph[id].is_constant()
                                 ? problem_.graph[id].value
                                 : Evaluator(problem_.graph, {id}).evaluate([&](NodeId) { return time; })[0];
        values.push_back(std::isfinite(value) ? std::max(value, 0.0) : 0);
    }
    return values;
}

// A bound that has been outgrown gets room to grow further. It falls again only under automatic steps, which can be
// repeated if that was too early.
void Integrator::measure_coefficients() {
    constexpr double worth_looking_ahead = 4, room = 1.2, slack = 4;
    constexpr Step least_steps_ahead = 32;
    const Graph& graph = problem_.graph;
    std::vector<double>& bounds = state_.coefficients;
    bool is_due = false;
    for (std::size_t i = 0; i < bounds.size(); ++i)
        is_due = is_due || std::isnan(bounds[i]) || (graph[bounded_[i]].uses & (uses_species | uses_time)) != 0;
    if (!is_due) return;

    const double time = timeline_->time_after_switches(state_.position);
    const StepSizeControl& size = state_.size;
    const double ahead = !problem_.clock.is_automatic
                             ? static_cast<double>(std::max({least_steps_ahead, size.window_steps,
                                                             state_.watch.next_check - state_.position.moment.step}))
                         : std::isfinite(size.size) ? 2 * static_cast<double>(size.window_steps) * size.size
                                                    : 0;
    const std::vector<double> now = greatest_coefficients(time);
    std::vector<double> later = now;
    for (const double then : telling_times(graph, bounded_, {time, time + 2 * ahead * problem_.clock.dt}))
        std::ranges::transform(later, greatest_coefficients(then), later.begin(), std::ranges::max);
    for (std::size_t i = 0; i < bounds.size(); ++i) {
        const Node& node = graph[bounded_[i]];
        // Spare stages cost only time, but a stabiliser that is too strong costs accuracy.
        const bool looks_ahead = problem_.numerics.has_stages() || later[i] <= worth_looking_ahead * now[i];
        const double needed = looks_ahead ? later[i] : now[i];
        if (std::isnan(bounds[i]) || (node.uses & uses_species) == 0) {
            bounds[i] = node.is_constant() ? needed : next_notch(needed);
        } else if (needed > bounds[i]) {
            bounds[i] = next_notch(room * needed);
        } else if (problem_.step_control == StepControl::adaptive && slack * needed < bounds[i]) {
            bounds[i] = next_notch(slack / 2 * needed);
        }
    }
}

void Integrator::bound_coefficients() {
    if (bounded_.empty() && !problem_.numerics.has_stages()) return;
    // A checkpoint of an earlier release holds none.
    if (std::ranges::any_of(state_.coefficients, [](double bound) { return std::isnan(bound); }))
        measure_coefficients();
    // Under controlled steps, the stages of a local method cover the reaction too.
    const bool covers_reaction = state_.is_controlled && problem_.numerics.reacts_in_stages();
    const StiffnessBounds bounds{state_.coefficients,
                                 covers_reaction ? std::exp2(std::ceil(2 * std::log2(1.2 * state_.stiffness)) / 2) : 0};
    if (std::exchange(bounds_, bounds) != bounds || !has_sent_bounds_) engine_.set_stiffness(bounds);
    has_sent_bounds_ = true;
}

}  // namespace dapple
