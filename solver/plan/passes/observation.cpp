#include "solver/plan/passes/observation.hpp"

#include <algorithm>
#include <set>

#include "solver/plan/passes/graph_builder.hpp"
#include "solver/plan/passes/graph_schedule.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/plan/passes/sizes.hpp"
#include "solver/plan/passes/stencils.hpp"

namespace dapple {
namespace {

void take_formulas(const Problem& problem, const std::function<NodeId(NodeId)>& pointwise, Observation& observation) {
    for (const Species& species : problem.species) observation.in_plan[species.value] = species.value;
    for (const NamedFormula& field : problem.output_fields)
        observation.in_plan[field.formula] = pointwise(field.formula);
    for (const NodeId level : problem.tips) observation.in_plan[level] = pointwise(level);
    for (const NamedFormula& column : problem.diagnostics) observation.diagnostics.push_back(pointwise(column.formula));
    if (problem.stop_condition) observation.diagnostics.push_back(pointwise(*problem.stop_condition));
}

/// Moves all that is not pointwise into an operator graph, whose results stand in the formulas as stored fields.
void plan_derived_fields(Planning& planning, Observation& observation) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    GraphBuilder builder(planning);
    GraphBuilder::Stage state = builder.state();
    std::vector<GraphResult> results;
    const auto store = [&](Formula value) {
        results.push_back({value.id, planning.add_stored_field(), false});
        return graph.leaf(Op::input, static_cast<std::uint32_t>(results.back().target));
    };
    NodeMap done;
    const auto pointwise = [&](NodeId formula) {
        return rewrite(
            graph, formula, [](const Node& node) { return is_operator(node.op); },
            [&](NodeId id) { return store(builder.evaluate(state, id, at_points)); }, done);
    };
    take_formulas(problem, pointwise, observation);
    for (const NamedFormula& field : problem.spectra) {
        observation.spectra.push_back(store(builder.evaluate(state, field.formula, even_bases(problem.grid))));
    }
    observation.derived = plan_operator_graph(planning, results);
}

/// Means and integrals weigh each cell by its volume; the kernels pass over the cells outside.
void plan_local_fields(Planning& planning, Observation& observation) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    StoredDerivatives derivatives(planning);
    const Formula weight = cell_weight(planning);
    NodeMap done;
    const auto is_sum = [](const Node& node) { return node.op == Op::mean || node.op == Op::integral; };
    std::function<NodeId(NodeId)> weighted = [&](NodeId id) {
        const Node node = graph[id];
        const Formula sum =
            (weight * planning.formula(rewrite(graph, node.argument(), is_sum, weighted, done))).call(node.op);
        return (node.op == Op::mean && !weight.is(1) ? sum / weight.call(Op::mean) : sum).id;
    };
    const auto pointwise = [&](NodeId formula) {
        return rewrite(graph, derivatives.pointwise(formula), is_sum, weighted, done);
    };
    take_formulas(problem, pointwise, observation);
    for (const NamedFormula& field : problem.spectra)
        observation.spectra.push_back(
            inside_shape(planning, planning.formula(pointwise(field.formula)), zero(graph)).id);
    if (problem.shape) observation.kind = derivatives.pointwise(graph.leaf(Op::inside));
    if (problem.shape) observation.in_plan[graph.leaf(Op::inside)] = observation.kind;
    observation.derived = derivatives.plan_graph({});
}

void list_fields_and_reductions(const Problem& problem, const Graph& graph, Observation& observation) {
    observation.fields = problem.formulas(&Species::value);
    std::set<NodeId> listed(observation.fields.begin(), observation.fields.end());
    const auto observe = [&](NodeId field) {
        if (listed.insert(field).second) observation.fields.push_back(field);
    };
    std::vector<NodeId> roots = observation.spectra;
    for (const NamedFormula& field : problem.output_fields) roots.push_back(observation.in_plan.at(field.formula));
    for (const NodeId level : problem.tips) roots.push_back(observation.in_plan.at(level));
    for (const NodeId field : roots) observe(field);
    if (problem.shape || !problem.histories.empty()) observe(observation.one);
    if (problem.shape) observe(observation.kind);
    roots.insert(roots.end(), observation.diagnostics.begin(), observation.diagnostics.end());
    for (const NodeId id : graph.walk(roots)) {
        if (graph[id].op == Op::input || graph[id].op == Op::recorded) observe(id);  // at() interpolates the leaves
        if (!is_reduction(graph[id].op)) continue;
        observation.reductions.push_back(id);
        if (graph[id].op != Op::at) observe(graph[id].operands[0]);
    }
}

}  // namespace

Observation plan_observation(Planning& planning) {
    const Problem& problem = planning.problem;
    Plan& plan = planning.plan;
    Observation observation;
    observation.one = plan.graph.number(1);
    problem.is_local() ? plan_local_fields(planning, observation) : plan_derived_fields(planning, observation);
    list_fields_and_reductions(problem, plan.graph, observation);
    observation.constants = plan_constants(planning, observation.fields);

    const std::size_t point_bytes =
        std::max(problem.species.size(), problem.output_fields.size()) * planning.real_size();
    const std::size_t points = volume(problem.grid.points);
    observation.staging_points =
        std::min(points, std::max<std::size_t>(8, planning.options.staging_bytes / point_bytes));
    observation.staging = plan.add_buffer("staging", observation.staging_points * point_bytes);

    constexpr std::size_t points_per_item = 8, most_groups = 2048;
    const std::size_t units = plan.decomposition.units(plan.decomposition.axis());
    observation.reduction_shares =
        std::min(divide_up(points, units * reduction_group * points_per_item), divide_up(most_groups, units));
    observation.partials =
        plan.add_subdomain_buffer("staging", plan.decomposition.part_units(plan.decomposition.axis()) *
                                                 observation.reduction_shares * 2 * planning.real_size());
    return observation;
}

}  // namespace dapple
