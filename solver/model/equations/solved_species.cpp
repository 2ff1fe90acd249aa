#include "solver/model/equations/solved_species.hpp"

#include <algorithm>
#include "solver/formula/calculus.hpp"
#include "solver/formula/evaluator.hpp"
#include "solver/model/equations/wave_response.hpp"

namespace dapple {
namespace {

std::vector<NodeId> solved_formulas(const Problem& problem) {
    std::vector<NodeId> formulas;
    for (const Species& own : problem.solved_species()) {
        if (!own.is_algebraic) continue;
        formulas.push_back(own.rate);
        for (const BoundaryCondition& wall : own.walls()) {
            if (wall.has_value()) formulas.push_back(wall.value);
        }
    }
    return formulas;
}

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

}  // namespace

// Only the sign matters, which the leading coefficient has everywhere. So any values will do.
NodeId oriented_as_rate(Problem& problem, NodeId equation, NodeId species) {
    constexpr int tried_points = 16;
    Graph& graph = problem.graph;
    const Grid& grid = problem.grid;
    const int order = std::max(derivative_order(graph, equation, species), 0);
    std::vector<NodeId> coefficients;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        std::array<double, 3> direction{};
        direction.at(axis) = 1;
        coefficients.push_back(wave_coefficient(graph, equation, species, order, direction).id);
    }
    Evaluator evaluator(graph, coefficients);
    int votes = 0;
    for (int point = 0; point < tried_points; ++point) {
        const auto leaf = [&](NodeId id) {
            const Node& node = graph[id];
            const double share = std::fmod((point + 0.5) * std::sqrt(2.0 + node.index), 1.0);
            if (node.op == Op::coordinate) return grid.origin.at(node.index) + share * grid.size.at(node.index);
            return node.op == Op::time ? problem.clock.start : share;
        };
        for (const double value : evaluator.evaluate(leaf)) votes += (value > 0 ? 1 : 0) - (value < 0 ? 1 : 0);
    }
    return order % 2 == 0 && votes * (order % 4 == 2 ? 1 : -1) < 0 ? (-Formula{&graph, equation}).id : equation;
}

bool leaves_constant_open(const Problem& problem, Graph& graph, std::size_t species) {
    const Species& own = problem.species[species];
    if (!own.is_algebraic || std::ranges::any_of(own.walls(), &BoundaryCondition::is_fixed)) return false;
    return std::ranges::all_of(solved_formulas(problem), [&](NodeId formula) {
        return graph[response_to_constant(graph, formula, own.value).id].is_zero();
    });
}

bool are_solved_equations_linear(const Problem& problem, Graph& graph) {
    constexpr int nonlinear = 2;
    std::unordered_map<NodeId, int> degrees;
    for (const NodeId id : graph.walk(solved_formulas(problem))) {
        const Node& node = graph[id];
        int greatest = node.op == Op::species && problem.species[node.index].is_algebraic ? 1 : 0, sum = 0;
        for (const NodeId operand : node.operands) greatest = std::max(greatest, degrees.at(operand)), sum += degrees.at(operand);
        const bool is_linear = describe(node.op).apply == nullptr || node.op == Op::add || node.op == Op::subtract ||
                               node.op == Op::negate || (node.op == Op::divide && degrees.at(node.operands[1]) == 0) ||
                               (node.op == Op::choose && degrees.at(node.operands[0]) == 0);
        degrees[id] = node.op == Op::multiply ? sum : is_linear ? greatest : nonlinear * greatest;
        if (degrees[id] >= nonlinear) return false;
    }
    return true;
}

}  // namespace dapple
