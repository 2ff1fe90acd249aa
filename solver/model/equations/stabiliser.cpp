#include "solver/model/equations/stabiliser.hpp"

#include <algorithm>
#include <numbers>
#include "solver/formula/calculus.hpp"

namespace dapple {
namespace {

/// The highest derivative of a species in each node; negative in those without it.
using DerivativeOrders = std::unordered_map<NodeId, int>;

DerivativeOrders derivative_orders(const Graph& graph, NodeId root, NodeId species) {
    DerivativeOrders orders;
    for (const NodeId id : graph.walk({root})) {
        const Op op = graph[id].op;
        int order = id == species ? 0 : -1;
        for (const NodeId operand : graph[id].operands) order = std::max(order, orders.at(operand));
        if (order >= 0 && is_operator(op)) order = op == Op::lap ? order + 2 : op == Op::derivative ? order + 1 : -1;
        orders[id] = order;
    }
    return orders;
}

/// The factor of (i k)^order by which a formula answers a fine wave of the species in a direction of length 1.
Formula principal_coefficient(Graph& graph, NodeId root, const DerivativeOrders& orders,
                              const std::array<double, 3>& direction) {
    const auto is_lower = [&](NodeId id) { return orders.at(id) < orders.at(root); };
    const auto is_known = [&](NodeId id) { return is_lower(id) || describe(graph[id].op).apply == nullptr; };
    return differentiate(graph, root, is_known, [&](NodeId id) {
        const Node node = graph[id];
        if (is_lower(id) || node.op == Op::species) return zero(graph).number(is_lower(id) ? 0 : 1);
        const double share = node.op == Op::derivative ? direction.at(OperatorCode::unpack(node.index).axis) : 1;
        return zero(graph).number(share) * principal_coefficient(graph, node.argument(), orders, direction);
    });
}

/// Along the axes and the diagonals.
std::vector<std::array<double, 3>> wave_directions(std::size_t dimensions) {
    std::vector<std::array<double, 3>> directions;
    for (int code = 14; code < 27; ++code) {
        const std::array<int, 3> steps{code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1};
        if (std::any_of(steps.begin() + dimensions, steps.end(), [](int step) { return step != 0; })) continue;
        const double length = std::hypot(steps[0], steps[1], steps[2]);
        directions.push_back({steps[0] / length, steps[1] / length, steps[2] / length});
    }
    return directions;
}

}  // namespace

std::optional<ExplicitDiffusion> find_explicit_diffusion(Problem& problem, const Species& species) {
    Graph& graph = problem.graph;
    const DerivativeOrders orders = derivative_orders(graph, species.remainder, species.value);
    const int order = orders.at(species.remainder);
    if (order < 2 || order % 2 != 0) return std::nullopt;
    // Under a higher derivative in the linear part, as in Cahn-Hilliard, only very long steps need it.
    if (problem.step_control == StepControl::watched &&
        derivative_orders(graph, species.linear, species.value).at(species.linear) > order)
        return std::nullopt;
    std::optional<Formula> greatest;
    for (const auto& direction : wave_directions(problem.grid.dimensions)) {
        const Formula coefficient = principal_coefficient(graph, species.remainder, orders, direction);
        const Formula damping = order % 4 == 0 ? -coefficient : coefficient;
        greatest = !greatest || greatest->id == damping.id ? damping : greatest->call(Op::max, damping);
    }
    return ExplicitDiffusion{static_cast<std::size_t>(order / 2), greatest.value().id};
}

// Bounds overstate, so the box with the highest is halved again and again.
double bound_diffusivity(const Problem& problem, NodeId diffusivity, const std::vector<Interval>& ranges,
                         const Interval& times) {
    constexpr std::size_t halvings = 48;
    const Graph& graph = problem.graph;
    using Leaves = std::map<NodeId, Interval>;
    IntervalEvaluator evaluator(graph, {diffusivity});
    Leaves whole;
    evaluator.evaluate([&](NodeId id) {
        const Node& node = graph[id];
        const Grid& grid = problem.grid;
        if (node.op == Op::coordinate)
            return whole[id] = {grid.origin.at(node.index), grid.origin.at(node.index) + grid.size.at(node.index)};
        return whole[id] = node.op == Op::species ? ranges[node.index]
                           : node.op == Op::input ? problem.inputs[node.index].range
                           : node.op == Op::time  ? times
                                                  : Interval::of(0);
    });
    std::multimap<double, Leaves, std::greater<>> boxes;
    double highest_seen = 0;
    const auto add = [&](const Leaves& box) {
        const double middle = evaluator.evaluate([&](NodeId id) { return Interval::of(box.at(id).middle()); })[0].high;
        if (std::isfinite(middle)) highest_seen = std::max(highest_seen, middle);
        boxes.emplace(evaluator.evaluate([&](NodeId id) { return box.at(id); })[0].high, box);
    };
    add(whole);
    const auto share_of_whole = [&](const auto& leaf) {
        return leaf.second.width() == 0 ? 0 : leaf.second.width() / whole.at(leaf.first).width();
    };
    for (std::size_t i = 0; i < halvings && !whole.empty() && boxes.begin()->first > 1.05 * highest_seen; ++i) {
        Leaves box = std::move(boxes.extract(boxes.begin()).mapped());
        Interval& side = std::ranges::max_element(box, {}, share_of_whole)->second;
        const Interval before = side;
        for (const Interval& half : {Interval{before.low, before.middle()}, {before.middle(), before.high}})
            side = half, add(box);
    }
    return std::isfinite(boxes.begin()->first) ? std::max(boxes.begin()->first, 0.0) : highest_seen;
}

double stabiliser_strength(const Problem& problem, const Graph& values, std::size_t species, double diffusivity,
                           double dt) {
    constexpr int wavenumbers = 80;
    const Species& own = problem.species[species];
    const double stable_decay = problem.scheme == Scheme::etdrk4 ? 2 : 1.5;  // the limits are 2.78 and 2
    double borne = INFINITY, square = std::pow(highest_wavenumber(problem.grid), 2);
    for (int i = 0; i < wavenumbers; ++i, square /= std::numbers::sqrt2) {
        double damping = 0;
        for (const auto& [coefficient, other, multiplier] : own.terms) {
            if (other == species && multiplier.laplacians > 0 &&
                multiplier == Multiplier{{}, multiplier.laplacians, {}})
                damping -= values[coefficient].value * std::pow(-square, multiplier.laplacians);
        }
        borne = std::min(borne, (stable_decay / dt + std::max(damping, 0.0) / 2) /
                                    std::pow(square, own.stabilised.value().laplacians));
    }
    return std::max(0.0, diffusivity - borne);
}

}  // namespace dapple
