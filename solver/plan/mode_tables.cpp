#include "solver/plan/mode_tables.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "solver/plan/layout.hpp"

namespace dapple {

std::size_t add_mode_tables(Planning& planning, ModeTables tables) {
    Plan& plan = planning.plan;
    tables.first = mode_table_count(plan);
    plan.mode_tables.push_back(std::move(tables));
    return plan.mode_tables.size() - 1;
}

std::size_t mode_table_count(const Plan& plan) {
    if (plan.mode_tables.empty()) return 0;
    const ModeTables& last = plan.mode_tables.back();
    return last.first + last.functions * last.parts.size();
}

bool needs_paired_modes(const Planning& planning) {
    const Plan& plan = planning.plan;
    const Grid& grid = plan.cut.grid;
    if (grid.dimensions == 1 || grid.is_walled[0]) return false;
    for (const ModeTables& planned : plan.mode_tables) {
        if (std::ranges::any_of(planned.parts, [](AxisSet odd_axes) { return (odd_axes & 1U) != 0; })) return true;
    }
    // In whole fields, whatever the cut.
    const std::size_t others = (plan.buffers[plan.state].bytes + plan.buffers[plan.work].bytes) /
                               (field_size(plan.cut) * planning.real_size());
    auto tables = static_cast<double>(mode_table_count(plan));
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) tables /= grid.is_walled.at(axis) ? 1 : 2;
    constexpr double most_growth = 0.23;
    return tables > most_growth * (static_cast<double>(others) + tables);
}

Formula multiply_modes(const ModeTables& tables, std::size_t function, Formula coefficients) {
    Graph& graph = *coefficients.graph;
    Formula sum = zero(graph);
    auto table = static_cast<std::uint32_t>(tables.first + function * tables.parts.size());
    for (const AxisSet odd_axes : tables.parts) {
        Formula turned = coefficients;
        if (odd_axes != 0 && !coefficients.is(0)) turned.id = graph.apply(Op::mirror, {coefficients.id}, odd_axes);
        sum = sum + Formula{&graph, graph.leaf(Op::table, table++)} * turned;
    }
    return sum;
}

std::vector<double> tabulate(const ModeTables& tables, const Cut& cut, const Box& box, Symbols& symbols,
                             std::size_t first_entry, std::size_t entries) {
    constexpr std::array<std::complex<double>, 4> powers_of_minus_i{{{1, 0}, {0, -1}, {-1, 0}, {0, 1}}};
    const AxisSet odd_axes = std::accumulate(tables.parts.begin(), tables.parts.end(), 0U, std::bit_or{});
    const double share = 1.0 / (1U << std::popcount(odd_axes));
    const Grid& grid = cut.grid;
    const Index3& extent = box.extent;
    std::vector<double> values(tables.functions * tables.parts.size() * entries);
    std::vector<std::complex<double>> functions(tables.functions);
    for (std::size_t i = 0, entry = first_entry; i < entries; ++i, ++entry) {
        for (AxisSet negated = 0; negated <= odd_axes; ++negated) {
            if ((negated & ~odd_axes) != 0) continue;
            Index3 index{entry / extent[1] % extent[0], entry % extent[1], entry / extent[1] / extent[0]};
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const std::size_t count = grid.points.at(axis);
                std::size_t& k = index.at(axis);
                if (axis != 0 || k != 0 || !cut.pairs_modes) k = std::min(box.first.at(axis) + k, count - 1);
                if (!grid.is_walled.at(axis)) k = std::min(k, count - k);
                if ((negated >> axis & 1U) != 0) k = (count - k) % count;
            }
            tables.evaluate(symbols, Mode(grid, tables.bases, index), functions);
            std::size_t table = 0;
            for (const std::complex<double> value : functions) {
                for (const AxisSet part : tables.parts) {
                    const auto turns = static_cast<unsigned>(std::popcount(part) + 2 * std::popcount(part & negated));
                    values[table++ * entries + i] += share * (value * powers_of_minus_i.at(turns % 4)).real();
                }
            }
        }
    }
    return values;
}

}  // namespace dapple
