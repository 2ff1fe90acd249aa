#include "solver/stepping/forcing_check.hpp"

#include <algorithm>
#include "solver/formula/calculus.hpp"
#include "solver/model/host/point_sampler.hpp"
#include "solver/model/host/samples.hpp"
#include "solver/stepping/switch_finder.hpp"

namespace dapple {
namespace {

/// Of a formula's size. A feature below it is no feature.
constexpr double negligible_feature = 1e-6;

bool is_forcing(const Node& node) { return (node.uses & ~(uses_parameter | uses_position | uses_input)) == uses_time; }

}  // namespace

ForcingCheck::ForcingCheck(const Problem& problem) : problem_(problem), graph_(problem.graph) {
    const auto holds_forcing = [](const Node& node) { return (node.uses & uses_time) != 0 && !is_forcing(node); };
    const NodeId time = graph_.leaf(Op::time);
    for (const NodeId id : graph_.walk(stepping_formulas(problem), holds_forcing)) {
        if (!is_forcing(graph_[id]) || id == time) continue;
        const auto is_known = [&](NodeId part) { return part == time || (graph_[part].uses & uses_time) == 0; };
        const NodeId slope = differentiate(graph_, id, is_known, [&](NodeId part) {
                                 return zero(graph_).number(part == time ? 1 : 0);
                             }).id;
        formulas_.push_back({{graph_, {id}}, {graph_, {id}}, {graph_, {slope}}});
        for (const Index3& point : graph_[id].is_field ? scattered_points(problem.grid, 16) : std::vector<Index3>(1)) {
            Probe& probe = probes_.emplace_back(Probe{formulas_.size() - 1, {}, {}});
            for (std::size_t axis = 0; axis < 3; ++axis)
                probe.position.at(axis) =
                    problem.grid.first_point(axis) + static_cast<double>(point.at(axis)) * problem.grid.spacing(axis);
            for (const Input& input : problem.inputs)
                probe.inputs.push_back(input.coarsened.values ? InputSampler(input.coarsened, problem.grid)(point) : 0);
        }
    }
}

double ForcingCheck::leaf_value(const Probe& probe, NodeId id, double time) const {
    const Node& node = graph_[id];
    return node.op == Op::time         ? time
           : node.op == Op::coordinate ? probe.position.at(node.index)
           : node.op == Op::input      ? probe.inputs[node.index]
                                       : NAN;
}

Interval ForcingCheck::bound(IntervalEvaluator& evaluator, const Probe& probe, const Interval& times) const {
    return evaluator.evaluate(
        [&](NodeId id) { return graph_[id].op == Op::time ? times : Interval::of(leaf_value(probe, id, 0)); })[0];
}

double ForcingCheck::value_at(const Probe& probe, double time) {
    return formulas_[probe.formula].value.evaluate([&](NodeId id) { return leaf_value(probe, id, time); })[0];
}

Interval ForcingCheck::at_stages(const Probe& probe, const Interval& step) {
    Interval values = Interval::of(value_at(probe, step.low));
    for (const double share : {0.25, 0.5, 0.75, 1.0})
        values = hull(values, Interval::of(value_at(probe, std::lerp(step.low, step.high, share))));
    return values;
}

bool ForcingCheck::leaves(const Probe& probe, const Interval& times, const Interval& allowed, int& budget) {
    const Interval bounds = bound(formulas_[probe.formula].bounds, probe, times);
    if ((allowed.holds(bounds.low) && allowed.holds(bounds.high)) || --budget < 0) return false;
    const double middle = times.middle(), value = value_at(probe, middle);
    if (middle <= times.low || middle >= times.high) return false;
    return value < allowed.low || value > allowed.high || leaves(probe, {times.low, middle}, allowed, budget) ||
           leaves(probe, {middle, times.high}, allowed, budget);
}

bool ForcingCheck::hides_feature(const Probe& probe, const Interval& step) {
    const Interval seen = at_stages(probe, step);
    int budget = 200;
    return seen.is_finite() &&
           leaves(probe, step, Interval::around(seen.middle(), seen.width() + negligible_feature * seen.magnitude()),
                  budget);
}

bool ForcingCheck::hides_feature(const Interval& step) {
    return step.low < step.high &&
           std::ranges::any_of(probes_, [&](const Probe& probe) { return hides_feature(probe, step); });
}

Step ForcingCheck::first_hiding_step(const Probe& probe, Step first, Step end, const Interval& times, double scale) {
    const Interval span{std::max(times.low, problem_.clock.time(first)),
                        std::min(times.high, problem_.clock.time(end))};
    if (first >= end || !(span.low < span.high)) return never;
    Formulas& own = formulas_[probe.formula];
    const Interval bounds = bound(own.bounds, probe, span), seen = at_stages(probe, span);
    if (bounds.is_finite() && bounds.width() <= negligible_feature * std::max(scale, bounds.magnitude())) return never;
    if (seen.is_finite()) scale = std::max(scale, seen.width());
    if (!own.bounds.may_jump() && bound(own.slope, probe, span).magnitude() * problem_.clock.dt <= scale / 2)
        return never;
    if (end - first == 1) return hides_feature(probe, span) ? first : never;
    const Step middle = first + (end - first) / 2, early = first_hiding_step(probe, first, middle, times, scale);
    return early != never ? early : first_hiding_step(probe, middle, end, times, scale);
}

Step ForcingCheck::first_hiding_step(Step first, Step end, const Interval& times) {
    Step found = never;
    for (const Probe& probe : probes_) found = std::min(found, first_hiding_step(probe, first, end, times, 0));
    return found;
}

}  // namespace dapple
