// Takes the matrix of a system from its stencils. Each row is weighted by its cell's capacity, which makes diffusion
// symmetric. A mean over the grid counts as a constant there.
#include <algorithm>
#include <numeric>
#include "solver/linear/linear_system.hpp"
#include "solver/model/local/cells.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/transposition.hpp"

namespace dapple {
namespace {

class StencilSlopes {
public:
    StencilSlopes(Graph& graph, const LinearSystem& system) : leaves_(system.unknowns) {
        NodeMap done;
        for (const Formula function : system.functions)
            functions_.push_back({&graph, move_neighbours_to_leaves(graph, function.id, done)});
        for (std::size_t column = 0; column < leaves_.size(); ++column) reads_.emplace_back(column, Offset{});
        for (const NodeId id : graph.walk(functions_.ids(), [](const Node& node) { return node.op != Op::total; })) {
            const Node& node = graph[id];
            if (node.op != Op::neighbour && node.op != Op::total) continue;
            const auto found = std::ranges::find(system.unknowns, node.operands[0], &Formula::id);
            const bool is_unknown = node.op == Op::neighbour && found != system.unknowns.end();
            leaves_.push_back({&graph, id});
            reads_.emplace_back(is_unknown ? static_cast<std::size_t>(found - system.unknowns.begin()) : SIZE_MAX,
                                is_unknown ? NeighbourCode::unpack(node.index).offset : Offset{});
            if (is_unknown) offsets.insert(reads_.back().second);
        }
    }

    /// Of each function, by one unknown: in one neighbour, or in all cells at once.
    [[nodiscard]] Formulas by(std::size_t column, std::optional<Offset> offset) const {
        Formulas directions;
        for (const auto& [own, at] : reads_)
            directions.push_back(leaves_[0].number(own == column && at == offset.value_or(at) ? 1 : 0));
        return tangent(functions_, leaves_, directions);
    }

    std::set<Offset> offsets;

private:
    Formulas functions_, leaves_;
    std::vector<std::pair<std::size_t, Offset>> reads_;  ///< For each leaf, its unknown and its cell.
};

/// By row and column, the slope by the neighbour at each offset.
using Couplings = std::map<std::pair<std::size_t, std::size_t>, Formulas>;

// Which cells are joined must not depend on the course of the run, or a restart would change bits. So it follows
// the coefficients at one arbitrary value of the species. Each coupling counts as a share of its greatest.
Formulas strengths_of_links(Graph& graph, const Couplings& beside, const Formulas& leaves, std::size_t offsets) {
    const Formula none = zero(graph);
    Formulas links(std::max<std::size_t>(offsets, 1), none);
    for (const auto& [coupling, values] : beside) {
        if (coupling.first != coupling.second && beside.contains({coupling.first, coupling.first})) continue;
        Formulas own = substitute(values, leaves, Formulas(leaves.size(), none.number(0.37)));
        Formula greatest = none;
        for (Formula& value : own) {
            const Formula magnitude = value.call(Op::abs);
            value = choose(magnitude.call(Op::less, none.number(INFINITY)), magnitude, none.number(1));
            greatest = greatest.call(Op::max, value);
        }
        if (beside.size() > 1)
            own = (none.number(1) / greatest.call(Op::greatest).call(Op::max, none.number(1e-30))) * own;
        links = links + own;
    }
    for (const auto& [coupling, values] : beside) {
        // A link that is 0 now may open later.
        for (std::size_t i = 0; i < values.size(); ++i) {
            const Formula faint = none.number(1e-30);
            const bool can_change = (graph[values[i].id].uses & (uses_species | uses_time)) != 0;
            links[i] = links[i].call(Op::max, can_change ? faint : choose(values[i], faint, none));
        }
    }
    return links;
}

// The aggregation borrows the room of the values.
void plan_storage(Planning& planning, MultigridPlan& plan) {
    const Grid& grid = planning.problem.grid;
    const bool is_serial = planning.limits.prefers_serial;
    plan.group_size = is_serial ? 1 : DeviceProfile::reducing_items;
    plan.group_nodes = is_serial ? DeviceProfile::serial_multigrid_nodes : plan.group_size;
    plan.slice = is_serial ? 1 : DeviceProfile::multigrid_slice;
    const std::size_t cells = volume(grid.points), block = plan.width * plan.width;
    plan.most_nodes = std::max(grid.dimensions == 1 ? 2 * cells : cells + cells / 2, field_size({grid})) +
                      MultigridPlan::most_levels * DeviceProfile::multigrid_slice;
    plan.most_entries =
        plan.most_nodes * std::max<std::size_t>(plan.offsets.size(), 1) + cells * plan.offsets.size() / 2;
    if (plan.most_entries >= UINT32_MAX - plan.slice)
        throw InputError("the grid is too large for multigrid, which counts its links in 32 bits");
    plan.indices = planning.plan.add_buffer(
        "multigrid", 4 * (plan.leading_words() + 4 * (plan.most_nodes + 1) + 2 * plan.most_entries));
    const std::size_t matrices = 2 * plan.most_entries * plan.couplings.size() +
                                 plan.most_nodes * (2 * block + 3 * plan.width + plan.couplings.size());
    plan.values = planning.plan.add_buffer(
        "multigrid", std::max(planning.real_size() * matrices,
                              planning.real_size() * (plan.most_entries + 2 * plan.most_nodes) + 24 * plan.most_nodes));
    if (planning.plan.decomposition.subdomains > 1)
        plan.whole = planning.plan.add_buffer(
            "multigrid", planning.real_size() * field_size({grid}) * std::max(plan.matrix.count, plan.links.count));
}

}  // namespace

Preconditioner plan_multigrid(Planning& planning, const MixedSystem& mixed, ProgramBuilder& prepare) {
    const auto& [system, capacities, inner_parts] = mixed;
    const std::size_t count = system.unknowns.size();
    const Formula none = zero(planning.plan.graph);
    const StencilSlopes slopes(planning.plan.graph, system);
    MultigridPlan plan;
    plan.width = count, plan.unknowns = system.species.size();
    const Formulas inner_leaves(system.unknowns.begin() + std::ssize(system.species), system.unknowns.end());
    Formulas leaves = planning.species();
    leaves.insert(leaves.end(), inner_leaves.begin(), inner_leaves.end());
    plan.first_link = planning.problem.inputs.size();
    plan.offsets.assign(slopes.offsets.begin(), slopes.offsets.end());
    Formulas entries(count * count, none);
    Couplings beside;
    for (std::size_t column = 0; column < count; ++column) {
        const Formulas sums = slopes.by(column, std::nullopt);
        for (std::size_t row = 0; row < count; ++row)
            entries[row * count + column] =
                capacities[row] * ((row == column ? system.diagonal(row) : none) - system.factors[row] * sums[row]);
        for (std::size_t i = 0; i < plan.offsets.size(); ++i) {
            const Formulas own = slopes.by(column, plan.offsets[i]);
            for (std::size_t row = 0; row < count; ++row) {
                if (!own[row].is(0))
                    beside.try_emplace({row, column}, plan.offsets.size(), none).first->second[i] =
                        capacities[row] * own[row];
            }
        }
    }

    // Inside an interface the slope of a chemical potential has the wrong sign, and coarse levels cannot hold what
    // makes up for that.
    for (const auto& [coupling, values] : beside) {
        if (coupling.first < plan.unknowns) continue;
        Formula& sum = entries[coupling.first * count + coupling.second];
        sum = sum.call(Op::abs) * std::accumulate(values.begin(), values.end(), none).call(Op::sign);
    }

    for (const auto& entry : beside) plan.couplings.push_back(entry.first);
    const Formulas links = strengths_of_links(planning.plan.graph, beside, leaves, plan.offsets.size());
    for (std::size_t i = 0; i < plan.offsets.size(); ++i) {
        for (const auto& [coupling, values] : beside) entries.push_back(-(system.factors[coupling.first] * values[i]));
    }
    plan.matrix = planning.declare_field(entries.size());
    plan.links = planning.declare_field(links.size());
    prepare.set(planning.values(plan.matrix), substitute(entries, inner_leaves, inner_parts));
    const Formulas kept = planning.values(plan.links);
    ProgramBuilder find_links(planning);
    find_links.set(kept, links).then().set(kept[0], inside_shape(planning, kept[0], none.number(-1)));
    plan.find_links = find_links.plan();
    plan_storage(planning, plan);
    planning.plan.multigrid = std::move(plan);

    const auto weigh = [capacities = mixed.capacities, floats = system.floats](Formulas vector) {
        for (std::size_t i = 0; i < vector.size(); ++i)
            vector[i] = capacities[i] * (floats[i] ? vector[i] - weighted_mean(vector[i], capacities[i]) : vector[i]);
        return vector;
    };
    return {weigh, capacities, false};
}

}  // namespace dapple
