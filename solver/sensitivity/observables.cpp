#include "solver/sensitivity/observables.hpp"

#include <algorithm>
#include <numbers>
#include "solver/model/host/wall_probe.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/space/discretisation.hpp"
#include "solver/space/membranes/located_outputs.hpp"

namespace dapple {
namespace {

class Observables {
public:
    Observables(Planning& planning, std::vector<Probe>& probes)
        : planning_(planning), problem_(planning.problem), graph_(planning.plan.graph), probes_(probes) {}

    Formula operator()(NodeId formula) {
        const auto is_atom = [this](const Node& node) {
            return is_reduction(node.op) || node.op == Op::recorded ||
                   (!problem_.has_locations() && (is_operator(node.op) || node.op == Op::inside));
        };
        return planning_.formula(rewrite(
            graph_, formula, is_atom, [&](NodeId id) { return atom(id).id; }, done_));
    }

private:
    Formula atom(NodeId id) {
        const Node node = graph_[id];
        const Formula one = zero(graph_).number(1);
        if (node.op == Op::inside) return inside_shape(planning_, one, zero(graph_));
        if (is_operator(node.op)) return discretisation_of(problem_).discretise(planning_, {id})[0];
        if (node.op == Op::at) return at(node);
        const Formula value = (*this)(node.operands[0]);
        if (node.op == Op::recorded) return value;
        if (node.op == Op::minimum || node.op == Op::maximum) {
            // Points that tie to rounding, as mirror images do, share the weight.
            const Formula signed_value = node.op == Op::maximum ? value : -value, top = signed_value.call(Op::greatest);
            const Formula margin = one.number(problem_.precision == Precision::float32 ? 1e-6 : 1e-13);
            const Formula is_top = signed_value.call(Op::greater_equal, top - margin * top.call(Op::abs));
            return choose(is_top, value, zero(graph_)).call(Op::total) / is_top.call(Op::total);
        }
        const bool is_weighted = planning_.plan.decomposition.is_by_rows && !problem_.has_locations();
        const Formula weight = is_weighted ? cell_weight(planning_) : one;
        const Formula sum = (weight * value).call(Op::total),
                      cells = one.number(static_cast<double>(volume(problem_.grid.points)));
        if (node.op == Op::integral) return sum * (one.number(problem_.grid.measure()) / cells);
        return sum / (weight.is(1) ? cells : weight.call(Op::total));
    }

    // The fields are interpolated, and the formula follows. A flux of finite volumes counts as one field.
    Formula at(const Node& call) {
        Position position{};
        for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis)
            position.at(axis) = graph_[call.operands[axis + 1]].value;
        const auto is_whole = [&](const Node& node) {
            const bool is_flux = planning_.plan.decomposition.is_by_rows &&
                                 (node.op == Op::multiply || node.op == Op::divide) && node.has_derivative() &&
                                 (node.uses & (uses_position | uses_input)) != 0 && (node.uses & uses_reduction) == 0;
            return is_flux || !node.is_field || (describe(node.op).apply == nullptr && node.op != Op::profile);
        };
        const auto interpolated = [&](NodeId id) {
            const Node node = graph_[id];
            if (node.op == Op::coordinate) return graph_.number(position.at(node.index));
            const Formula value = (*this)(id);
            if (!node.is_field) return value.id;
            const Formula weight = weights_at(position, problem_.shape || node.op == Op::recorded);
            return (choose(weight, weight * value, zero(graph_)).call(Op::total) / weight.call(Op::total)).id;
        };
        NodeMap done;
        return planning_.formula(rewrite(graph_, call.operands[0], is_whole, interpolated, done));
    }

    Formula weights_at(const Position& position, bool is_linear) {
        auto known = std::ranges::find_if(
            probes_, [&](const Probe& own) { return own.position == position && own.is_linear == is_linear; });
        if (known == probes_.end()) known = probes_.insert(known, {position, is_linear, planning_.declare_field()});
        return planning_.values(known->weights)[0];
    }

    Planning& planning_;
    const Problem& problem_;
    Graph& graph_;
    std::vector<Probe>& probes_;
    NodeMap done_;
};

/// As interpolation_weight() in kernels/output/reduce.cl, for a place in spacings from the first point.
std::vector<double> weights_on_line(const Problem& problem, std::size_t axis, double place, bool is_linear) {
    const auto count = static_cast<long>(problem.grid.points.at(axis));
    const bool is_walled = problem.grid.has_walls(axis), is_local = problem.numerics.method != Method::spectral;
    std::vector<double> weights(static_cast<std::size_t>(count));
    const auto add = [&](long index, double weight) {
        if (!is_walled || (index >= 0 && index < count))
            weights[static_cast<std::size_t>((index % count + count) % count)] += weight;
    };
    const long above = std::lround(std::floor(place)) + 1;
    if (std::abs(place - std::round(place)) < same_point) {
        add(std::lround(place), 1);
    } else if (is_linear || (is_local && !is_walled && count < 6)) {
        for (const long index : {above - 1, above}) add(index, 1 - std::abs(place - static_cast<double>(index)));
    } else if (is_walled || is_local) {
        const long width =
            is_walled ? std::min(std::clamp(2 * std::min(above, count - above) + 2, 3L, is_local ? 4L : 8L), count) : 4;
        const long first = is_walled ? std::clamp(above - width / 2, 0L, count - width) : above - 2;
        for (long index = first; index < first + width; ++index) {
            double weight = 1;
            for (long other = first; other < first + width; ++other)
                weight *=
                    other == index ? 1 : (place - static_cast<double>(other)) / static_cast<double>(index - other);
            add(index, weight);
        }
    } else {
        const auto points = static_cast<double>(count);
        for (long index = 0; index < count; ++index) {
            const double angle = std::numbers::pi * std::remainder(place - static_cast<double>(index), points) / points;
            add(index, std::sin(points * angle) * (count % 2 == 0 ? std::cos(angle) : 1) / (points * std::sin(angle)));
        }
    }
    return weights;
}

/// Beside a wall, probe() bounds a polynomial. A ramp keeps well within those bounds.
std::vector<double> weights_along(const Problem& problem, std::size_t axis, const Probe& own) {
    constexpr double nudge = 0x1p-8;
    const Grid& grid = problem.grid;
    const Grid line{1,
                    {grid.points.at(axis), 1, 1},
                    {grid.size.at(axis), 1, 1},
                    {grid.origin.at(axis), 0, 0},
                    {grid.topology.at(axis)}};
    const Position position{own.position.at(axis)};
    std::vector<double> weights = weights_on_line(problem, axis, place_along(line, position, 0), own.is_linear);
    std::vector<double> sampled;
    probe(line, position,
          [&](const Position& at) { return sampled.emplace_back(std::round(place_along(line, at, 0))); });
    if (own.is_linear || sampled.size() == 1) return weights;
    const auto of_ramp = [&](double raised) {
        return probe(line, position, [&](const Position& at) {
            const double place = std::round(place_along(line, at, 0));
            return place + (place == raised ? nudge : 0);
        });
    };
    std::ranges::fill(weights, 0);
    for (const double place : sampled)
        weights[static_cast<std::size_t>(place)] = (of_ramp(place) - of_ramp(-1)) / nudge;
    return weights;
}

}  // namespace

Formula observable(Planning& planning, NodeId formula, std::vector<Probe>& probes) {
    return Observables(planning,
                       probes)(planning.problem.has_locations() ? located_output(planning, formula).id : formula);
}

std::vector<double> probe_weights(const Problem& problem, const Probe& probe) {
    std::array<std::vector<double>, 3> along{{{1}, {1}, {1}}};
    for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis)
        along.at(axis) = weights_along(problem, axis, probe);
    std::vector<double> weights;
    each_point({{}, problem.grid.points}, [&](const Index3& point) {
        weights.push_back(along[0][point[0]] * along[1][point[1]] * along[2][point[2]]);
    });
    return weights;
}

}  // namespace dapple
