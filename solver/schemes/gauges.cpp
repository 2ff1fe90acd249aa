#include "solver/schemes/gauges.hpp"

#include "solver/plan/passes/program_builder.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {
namespace {

/// As it is in the cells, and with the species at the values at which each wall holds them.
std::vector<NodeId> in_cells_and_at_walls(const Problem& problem, Graph& graph, NodeId coefficient) {
    std::vector<NodeId> formulas{coefficient};
    const auto is_atom = [](const Node& node) { return describe(node.op).apply == nullptr; };
    for (std::size_t wall = 0; wall < wall_names.size(); ++wall) {
        const auto held = [&](NodeId id) {
            if (graph[id].op != Op::species) return id;
            const BoundaryCondition own = problem.species[graph[id].index].walls()[wall];
            return own.is_fixed() ? own.value : id;
        };
        NodeMap done;
        const NodeId there = rewrite(graph, coefficient, is_atom, held, done);
        if (std::ranges::count(formulas, there) == 0) formulas.push_back(there);
    }
    return formulas;
}

}  // namespace

// A value that is not finite counts as 0: where it matters, the steps fail and say so.
void plan_gauges(Planning& planning) {
    const Problem& problem = planning.problem;
    Plan& plan = planning.plan;
    const Formula none = zero(plan.graph),
                  largest = none.number(problem.precision == Precision::float32 ? 1e30 : 1e300);
    ProgramBuilder program(planning);
    for (const NodeId coefficient : problem.bounded_coefficients()) {
        if ((problem.graph[coefficient].uses & ~(uses_parameter | uses_time)) == 0 || plan.gauges.contains(coefficient))
            continue;
        Formula greatest = none;
        for (const Formula value :
             discretisation_of(problem).discretise(planning, in_cells_and_at_walls(problem, plan.graph, coefficient)))
            greatest = greatest.call(Op::max, choose(value.call(Op::less, largest), value, none));
        const Formula scalar = planning.declare_scalar();
        program.set(scalar, greatest.call(Op::greatest));
        plan.gauges[coefficient] = plan.graph[scalar.id].index;
    }
    if (!plan.gauges.empty()) plan.gauging = program.plan();
}

}  // namespace dapple
