#include "solver/plan/passes/mode_tables.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/sizes.hpp"

namespace dapple {

namespace {

/// kernels/stages/weights.cl takes real symbols that are powers of wavenumbers, in small blocks. A CPU gains nothing by
/// it.
bool suits_device(const Planning& planning, const ModeTables& tables) {
    const Problem& problem = planning.problem;
    const DeviceLimits& limits = planning.limits;
    const std::size_t least = planning.options.least_device_weights.value_or(DeviceProfile::least_device_weights);
    if (!limits.has_double || (limits.prefers_serial && least > 0) || problem.grid.dimensions == 1 ||
        tables.parts != std::vector<AxisSet>{0} || volume(table_box({problem.grid}, 0).extent) < least)
        return false;
    const auto is_power = [&](const Multiplier& multiplier) {
        return multiplier.filters.size() <= 1 &&
               (multiplier.filters.empty() || problem.graph[multiplier.filters[0]].op != Op::convolve);
    };
    if (const auto* multiplier = std::get_if<Multiplier>(&tables.functions)) return is_power(*multiplier);
    const auto* block = std::get_if<BlockWeights>(&tables.functions);
    return block != nullptr && block->species.size() <= DeviceProfile::largest_block &&
           block->weights.size() <= DeviceProfile::most_device_weights && !block->mixes_noise() &&
           std::ranges::all_of(terms_in(tables.functions), is_power, &LinearTerm::multiplier);
}

/// A bound on the doubles of WeightKernel's recipe.
std::size_t recipe_size(const Planning& planning, const ModeTables& tables) {
    constexpr std::size_t header = 64, per_item = 12;
    const std::size_t items = tables.function_count() + 8 + terms_in(tables.functions).size();
    const auto [x, y, z] = planning.problem.grid.points;
    return header + per_item * items + 2 * (x + y + z);
}

}  // namespace

std::size_t add_mode_tables(Planning& planning, ModeTables tables) {
    Plan& plan = planning.plan;
    tables.is_computed_on_device = suits_device(planning, tables);
    if (tables.is_computed_on_device)
        plan.grow_buffer(plan.weight_recipe, recipe_size(planning, tables) * sizeof(double));
    tables.first = mode_table_count(plan);
    plan.mode_tables.push_back(std::move(tables));
    return plan.mode_tables.size() - 1;
}

std::size_t mode_table_count(const Plan& plan) {
    if (plan.mode_tables.empty()) return 0;
    const ModeTables& last = plan.mode_tables.back();
    return last.first + last.count();
}

bool needs_paired_modes(const Planning& planning) {
    const Plan& plan = planning.plan;
    const Grid& grid = plan.decomposition.grid;
    if (grid.dimensions == 1 || grid.has_walls(0)) return false;
    for (const ModeTables& planned : plan.mode_tables) {
        if (std::ranges::any_of(planned.parts, [](AxisSet odd_axes) { return (odd_axes & 1U) != 0; })) return true;
    }
    // In whole fields, whatever the split.
    const std::size_t others = (plan.buffers[plan.state].bytes + plan.buffers[plan.work].bytes) /
                               (field_size(plan.decomposition) * planning.real_size());
    auto tables = static_cast<double>(mode_table_count(plan));
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) tables /= grid.has_walls(axis) ? 1 : 2;
    constexpr double most_growth = 0.23;
    return tables > most_growth * (static_cast<double>(others) + tables);
}

Formula multiply_modes(const ModeTables& tables, std::size_t function, Formula coefficients) {
    Graph& graph = *coefficients.graph;
    Formula sum = zero(graph);
    auto table = static_cast<std::uint32_t>(tables.first + function * tables.parts.size());
    for (const AxisSet odd_axes : tables.parts) {
        Formula part = coefficients;
        if (odd_axes != 0 && !coefficients.is(0)) part.id = graph.apply(Op::mirror, {coefficients.id}, odd_axes);
        sum = sum + Formula{&graph, graph.leaf(Op::table, table++)} * part;
    }
    return sum;
}

}  // namespace dapple
