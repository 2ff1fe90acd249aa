#include "solver/model/equations/solved_species.hpp"

#include <algorithm>
#include "solver/formula/calculus.hpp"
#include "solver/formula/evaluator.hpp"
#include "solver/formula/interval.hpp"
#include "solver/model/equations/wave_response.hpp"

namespace dapple {

std::vector<NodeId> solved_formulas(const Problem& problem) {
    std::vector<NodeId> formulas;
    for (const Species& own : problem.own_species()) {
        if (!own.is_algebraic) continue;
        formulas.push_back(own.rate);
        for (const BoundaryCondition& wall : own.walls()) {
            if (wall.has_value()) formulas.push_back(wall.value);
        }
    }
    return formulas;
}

namespace {

/// How a formula changes as a constant is added to the species.
Formula response_to_constant(Graph& graph, NodeId formula, NodeId species) {
    const auto is_known = [&](NodeId id) { return describe(graph[id].op).apply == nullptr; };
    return differentiate(graph, formula, is_known, [&](NodeId id) {
        const Node node = graph[id];
        if (node.operands.empty() || !contains(graph, id, species)) return zero(graph).number(id == species ? 1 : 0);
        const Formula inner = response_to_constant(graph, node.argument(), species);
        const bool differentiates = node.op == Op::derivative || node.op == Op::lap || node.op == Op::fraclap;
        return inner.is(0) || (differentiates && !graph[inner.id].is_field) ? zero(graph) : Formula{&graph, id};
    });
}

Formula coefficient_along(Graph& graph, NodeId formula, NodeId species, int order, std::size_t axis) {
    std::array<double, 3> direction{};
    direction.at(axis) = 1;
    return wave_coefficient(graph, formula, species, order, direction);
}

/// Calls `visit` with the formulas' values at some points of the box, where all other leaves lie between 0 and 1. That
/// serves for what holds at any values.
void at_any_values(const Problem& problem, const Graph& graph, const std::vector<NodeId>& formulas,
                   const std::function<void(std::span<const double>)>& visit) {
    constexpr int points = 16;
    Evaluator evaluator(graph, formulas);
    for (int point = 0; point < points; ++point) {
        const auto leaf = [&](NodeId id) {
            const Node& node = graph[id];
            const double share = std::fmod((point + 0.5) * std::sqrt(2.5 + node.index), 1.0);
            if (node.op == Op::coordinate)
                return problem.grid.origin.at(node.index) + share * problem.grid.size.at(node.index);
            return node.op == Op::time ? problem.clock.start : share;
        };
        visit(evaluator.evaluate(leaf));
    }
}

/// By bounds on the shape's condition, which may err towards true.
bool meets_low_face(const Problem& problem, std::size_t axis) {
    const Grid& grid = problem.grid;
    IntervalEvaluator inside(problem.graph, {problem.shape.value()});
    Box face{{}, grid.points};
    face.extent.at(axis) = 1;
    bool meets = false;
    each_point(face, [&](const Index3& cell) {
        const auto leaf = [&](NodeId id) {
            const Node& node = problem.graph[id];
            if (node.op != Op::coordinate) return Interval{};
            return Interval::of(grid.first_point(node.index) +
                                static_cast<double>(cell.at(node.index)) * grid.spacing(node.index));
        };
        meets = meets || inside.evaluate(leaf)[0].high != 0;
    });
    return meets;
}

/// A turn has opposite slopes, so every flux must follow the two alike.
bool is_open(const Problem& problem, Graph& graph, const RigidTurn& turn) {
    const NodeId first = problem.species[turn.species[0]].value, second = problem.species[turn.species[1]].value;
    std::vector<NodeId> coefficients;
    for (const NodeId id :
         graph.walk(solved_formulas(problem), [](const Node& node) { return !is_operator(node.op); })) {
        const Node node = graph[id];
        if (!is_operator(node.op)) continue;
        const int order = std::max(derivative_order(graph, id, first), derivative_order(graph, id, second));
        if (order >= 0 && (node.op != Op::derivative || order != 2)) return false;
        coefficients.push_back(coefficient_along(graph, node.argument(), first, 1, turn.axes[1]).id);
        coefficients.push_back(coefficient_along(graph, node.argument(), second, 1, turn.axes[0]).id);
    }
    bool are_alike = true, has_shear = false;
    at_any_values(problem, graph, coefficients, [&](std::span<const double> values) {
        for (std::size_t i = 0; i < values.size(); i += 2) {
            are_alike = are_alike && !(std::abs(values[i] - values[i + 1]) > 1e-12 * std::abs(values[i]));
            has_shear = has_shear || std::abs(values[i]) > 0;
        }
    });
    return are_alike && has_shear;
}

bool is_linear_in(const Graph& graph, const std::vector<NodeId>& formulas,
                  const std::function<bool(std::size_t)>& is_unknown) {
    constexpr int nonlinear = 2;
    std::unordered_map<NodeId, int> degrees;
    for (const NodeId id : graph.walk(formulas)) {
        const Node& node = graph[id];
        int greatest = node.op == Op::species && is_unknown(node.index) ? 1 : 0, sum = 0;
        for (const NodeId operand : node.operands)
            greatest = std::max(greatest, degrees.at(operand)), sum += degrees.at(operand);
        const bool is_linear = describe(node.op).apply == nullptr || node.op == Op::add || node.op == Op::subtract ||
                               node.op == Op::negate || (node.op == Op::divide && degrees.at(node.operands[1]) == 0) ||
                               (node.op == Op::choose && degrees.at(node.operands[0]) == 0);
        degrees[id] = node.op == Op::multiply ? sum : is_linear ? greatest : nonlinear * greatest;
        if (degrees[id] >= nonlinear) return false;
    }
    return true;
}

}  // namespace

// Only the sign matters, which the leading coefficient has everywhere.
NodeId oriented_as_rate(Problem& problem, NodeId equation, NodeId species) {
    Graph& graph = problem.graph;
    const int order = std::max(derivative_order(graph, equation, species), 0);
    std::vector<NodeId> coefficients(problem.grid.dimensions);
    for (std::size_t axis = 0; axis < coefficients.size(); ++axis)
        coefficients[axis] = coefficient_along(graph, equation, species, order, axis).id;
    int votes = 0;
    at_any_values(problem, graph, coefficients, [&](std::span<const double> values) {
        for (const double value : values) votes += (value > 0 ? 1 : 0) - (value < 0 ? 1 : 0);
    });
    return order % 2 == 0 && votes * (order % 4 == 2 ? 1 : -1) < 0 ? (-Formula{&graph, equation}).id : equation;
}

bool leaves_constant_open(const Problem& problem, Graph& graph, std::size_t species) {
    const Species& own = problem.species[species];
    if (!own.is_algebraic || std::ranges::any_of(own.walls(), &BoundaryCondition::is_fixed)) return false;
    return std::ranges::all_of(solved_formulas(problem), [&](NodeId formula) {
        return graph[response_to_constant(graph, formula, own.value).id].is_zero();
    });
}

std::vector<RigidTurn> open_turns(const Problem& problem, Graph& graph) {
    std::vector<std::size_t> floating;
    for (std::size_t s = 0; s < problem.own_species().size(); ++s) {
        if (leaves_constant_open(problem, graph, s)) floating.push_back(s);
    }
    const Grid& grid = problem.grid;
    // A body that reaches across a periodic face cannot turn.
    const auto is_free = [&](std::size_t axis) {
        return grid.has_walls(axis) || (problem.shape && !meets_low_face(problem, axis));
    };
    std::vector<RigidTurn> turns;
    for (std::size_t first = 0; first + grid.dimensions <= floating.size() && turns.empty(); ++first) {
        for (const auto& [a, b] : {std::pair<std::size_t, std::size_t>(0, 1), {0, 2}, {1, 2}}) {
            if (b >= grid.dimensions || !(is_free(a) && is_free(b))) continue;
            const RigidTurn turn{{floating[first + a], floating[first + b]}, {a, b}};
            if (is_open(problem, graph, turn)) turns.push_back(turn);
        }
    }
    return turns;
}

bool are_solved_equations_linear(const Problem& problem, Graph& graph) {
    return is_linear_in(graph, solved_formulas(problem),
                        [&](std::size_t s) { return problem.species[s].is_algebraic; });
}

bool only_relaxes(const Problem& problem) {
    Graph graph = problem.graph;
    return std::ranges::all_of(problem.species, [&](const Species& own) {
        std::vector<NodeId> formulas{own.written_rate};
        for (const BoundaryCondition& wall : own.walls()) {
            if (wall.has_value()) formulas.push_back(wall.value);
        }
        const auto is_foreign = [&](NodeId id) {
            const Op op = graph[id].op;
            return (op == Op::species && id != own.value) || is_reduction(op) || op == Op::convolve;
        };
        const auto never_feeds = [&](NodeId formula) {
            const Node slope = graph[coefficient_along(graph, formula, own.value, 0, 0).id];
            return slope.is_constant() && slope.value <= 0;
        };
        bool drifts = false;
        for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis)
            drifts = drifts || !coefficient_along(graph, own.written_rate, own.value, 1, axis).is(0);
        return !own.is_algebraic && !drifts && derivative_order(graph, own.written_rate, own.value) == 2 &&
               std::ranges::none_of(graph.walk(formulas), is_foreign) &&
               is_linear_in(graph, formulas, [](std::size_t) { return true; }) &&
               std::ranges::all_of(formulas, never_feeds);
    });
}

}  // namespace dapple
