#include "solver/plan/passes/observation.hpp"

#include <algorithm>
#include <set>

#include "solver/model/host/tips.hpp"
#include "solver/model/spectral/spectrum.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/plan/passes/sizes.hpp"

namespace dapple {
namespace {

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
    for (const auto& [written, planned] : observation.in_plan) {
        if (graph[written].op == Op::inside) observe(planned);
    }
    roots.insert(roots.end(), observation.diagnostics.begin(), observation.diagnostics.end());
    for (const NodeId id : graph.walk(roots)) {
        if (graph[id].op == Op::input || graph[id].op == Op::recorded) observe(id);  // at() interpolates the leaves
        if (!is_reduction(graph[id].op)) continue;
        observation.reductions.push_back(id);
        if (graph[id].op != Op::at) observe(graph[id].operands[0]);
    }
}

/// Tips, regions and spectra work in the staging buffer, a part of the grid at a time; see solver/runtime/measuring.
void plan_measurements(Planning& planning, Observation& observation) {
    const Problem& problem = planning.problem;
    const Grid& grid = problem.grid;
    Plan& plan = planning.plan;
    if (has_marks(problem, plan.graph, observation)) {
        constexpr std::size_t spare_bytes = 4096;
        plan.grow_buffer(observation.staging, spare_bytes + 2 * region_plane_bytes(grid));
    }
    if (problem.spectra.empty()) return;
    observation.shell_sums = plan.add_buffer("staging", RadialSpectrum(grid).size() * 2 * sizeof(double));
    for (std::size_t axis = 0; observation.are_spectra_values && axis < grid.dimensions; ++axis) {
        plan.grow_buffer(observation.staging, grid.points.at(axis) * planning.real_size());
        observation.spectrum_chunks.push_back(plan_library_chunks(planning, grid, axis, 1));
    }
}

}  // namespace

bool has_marks(const Problem& problem, const Graph& graph, const Observation& observation) {
    return !problem.tips.empty() ||
           std::ranges::any_of(observation.reductions, [&](NodeId id) { return graph[id].op == Op::regions; });
}

std::size_t region_plane_bytes(const Grid& grid) {
    constexpr std::size_t mark_and_runs = 17;
    return mark_words(grid) * (grid.dimensions == 3 ? grid.points[1] : 1) * mark_and_runs * sizeof(std::uint32_t);
}

void take_formulas(const Problem& problem, const std::function<NodeId(NodeId)>& pointwise, Observation& observation) {
    for (const Species& species : problem.species) observation.in_plan[species.value] = species.value;
    for (const NamedFormula& field : problem.output_fields)
        observation.in_plan[field.formula] = pointwise(field.formula);
    for (const NodeId level : problem.tips) observation.in_plan[level] = pointwise(level);
    for (const NamedFormula& column : problem.diagnostics) observation.diagnostics.push_back(pointwise(column.formula));
    if (problem.stop_condition) observation.diagnostics.push_back(pointwise(*problem.stop_condition));
}

void plan_readout(Planning& planning, Observation& observation) {
    const Problem& problem = planning.problem;
    Plan& plan = planning.plan;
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
    observation.partials = plan.add_subdomain_buffer(
        "staging", plan.decomposition.part_units(plan.decomposition.axis()) * observation.reduction_shares *
                       most_reductions * 2 * planning.real_size());
    constexpr std::size_t request_bytes = 64;
    observation.requests = plan.add_buffer("staging", most_reductions * request_bytes);
    plan_measurements(planning, observation);
}

}  // namespace dapple
