#include "solver/plan/passes/program_builder.hpp"

#include <algorithm>
#include <utility>
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/graph_schedule.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/plan/passes/stencils.hpp"

namespace dapple {
namespace {

bool is_device_reduction(const Node& node) { return node.op == Op::total || node.op == Op::greatest; }

/// Whether a kernel that has only one point can compute them, once it has the reductions.
bool are_pointwise(const Graph& graph, const std::vector<NodeId>& roots) {
    return std::ranges::none_of(graph.walk(roots, std::not_fn(is_device_reduction)), [&](NodeId id) {
        const Op op = graph[id].op;
        return op == Op::neighbour || op == Op::regular || op == Op::forward || op == Op::inverse;
    });
}

/// The nodes that must be complete everywhere before their users start, each with the count of those that it waits for
/// in a row.
class Barriers {
public:
    Barriers(const Graph& graph, const std::vector<NodeId>& roots) {
        for (const NodeId id : graph.walk(roots, &Node::is_field)) {
            const Node& node = graph[id];
            std::size_t level = 0;
            for (const NodeId operand : node.is_field ? node.operands : std::vector<NodeId>{})
                level = std::max(level, ready_at_.at(operand));
            const bool reduces = is_device_reduction(node);
            if (reduces ? !are_pointwise(graph, node.operands)
                        : node.op == Op::neighbour && !graph[node.operands[0]].operands.empty())
                add(node.operands[0], level++);
            if (reduces) add(id, level++);
            ready_at_[id] = level;
        }
    }

    [[nodiscard]] std::size_t ready_at(NodeId id) const { return ready_at_.at(id); }

    std::vector<std::vector<NodeId>> by_level;

private:
    void add(NodeId id, std::size_t level) {
        by_level.resize(std::max(by_level.size(), level + 1));
        if (std::ranges::count(by_level[level], id) == 0) by_level[level].push_back(id);
    }

    std::unordered_map<NodeId, std::size_t> ready_at_;
};

/// Outside the steps there are no rows of times, so a formula of time is taken later by its stage's share of dt.
NodeId without_stages(Planning& planning, NodeId formula, NodeMap& done) {
    Graph& graph = planning.plan.graph;
    const auto later = [&](NodeId id) {
        const Node node = graph[id];
        const Formula time = planning.formula(graph.leaf(Op::time));
        const double share = node.index / (4.0 * static_cast<double>(planning.problem.numerics.substeps));
        return substitute({planning.formula(node.operands[0])}, {time},
                          {time + time.number(share) * planning.formula(planning.plan.dt)})[0]
            .id;
    };
    return rewrite(
        graph, formula, [](const Node& node) { return node.op == Op::staged; }, later, done);
}

void add_reduction_pass(Planning& planning, ReductionPass pass, std::vector<PassId>& passes) {
    Plan& plan = planning.plan;
    const std::size_t units = plan.decomposition.units(plan.decomposition.axis());
    pass.takes_arguments = true;
    pass.group_size = planning.limits.prefers_serial ? 1 : DeviceProfile::reducing_items;
    pass.shares = std::min(divide_up(volume(planning.problem.grid.points), units * DeviceProfile::least_reduced_points),
                           divide_up(DeviceProfile::most_reducing_groups, units));
    plan.grow_buffer(plan.partials, units * pass.shares * pass.reductions.size() * 2 * planning.real_size());
    passes.push_back(plan.add_pass(std::move(pass)));
}

}  // namespace

ProgramBuilder& ProgramBuilder::set(Formula target, Formula value) {
    updates_.emplace_back(target.id, value.id);
    return *this;
}

ProgramBuilder& ProgramBuilder::set(const Formulas& targets, const Formulas& values) {
    for (std::size_t i = 0; i < values.size(); ++i) set(targets.at(i), values[i]);
    return *this;
}

Formula ProgramBuilder::keep(Formula value) {
    const Formula leaf = planning_.values(planning_.declare_field())[0];
    set(leaf, value);
    return leaf;
}

// All programs share them, since none keeps a value there.
NodeId ProgramBuilder::temporary_field() {
    std::vector<Field>& shared = planning_.temporaries;
    if (temporaries_ == shared.size()) shared.push_back(planning_.declare_field());
    return graph_.leaf(Op::input, shared[temporaries_++].first);
}

ProgramBuilder& ProgramBuilder::then() {
    if (updates_.empty()) return *this;
    temporaries_ = 0;
    std::vector<std::pair<NodeId, NodeId>> updates = std::exchange(updates_, {}), copies;
    NodeMap done;
    std::vector<NodeId> values;
    values.reserve(updates.size());
    for (auto& update : updates)
        values.push_back(update.second = move_neighbours_to_leaves(graph_, update.second, done));
    // A stencil cannot write over what the cells beside it still read.
    std::set<NodeId> read_beside;
    for (const NodeId id : graph_.walk(values, [](const Node& node) { return node.op != Op::neighbour; })) {
        if (graph_[id].op == Op::neighbour) read_beside.insert(graph_[id].operands[0]);
    }
    for (auto& [target, value] : updates) {
        if (!read_beside.contains(target)) continue;
        copies.emplace_back(target, temporary_field());
        target = copies.back().second;
    }
    add_levels(std::move(updates));
    if (!copies.empty()) add_levels(std::move(copies));
    return *this;
}

void ProgramBuilder::add_levels(std::vector<std::pair<NodeId, NodeId>> updates) {
    std::vector<NodeId> values(updates.size());
    std::ranges::transform(updates, values.begin(), &std::pair<NodeId, NodeId>::second);
    Barriers barriers(graph_, values);
    std::size_t count = std::max<std::size_t>(barriers.by_level.size(), 1);
    for (const auto& [target, value] : updates) {
        if (graph_[target].op != Op::scalar) count = std::max(count, barriers.ready_at(value) + 1);
    }
    barriers.by_level.resize(count);

    NodeMap kept;  // the leaves that hold what earlier levels have computed
    for (const std::vector<NodeId>& nodes : barriers.by_level) {
        NodeMap done, added;
        const auto lowered = [&](NodeId formula) {
            const auto is_kept = [&](const Node& node) { return kept.contains(graph_.id_of(node)); };
            return rewrite(
                graph_, formula, is_kept, [&](NodeId id) { return kept.at(id); }, done);
        };
        Level& level = levels_.emplace_back();
        const auto assign = [&](NodeId target, NodeId value) {
            const Node leaf = graph_[target];
            if (leaf.op == Op::scalar) return level.scalars.push_back({lowered(value), leaf.index});
            level.fields.push_back({lowered(value), leaf.index, leaf.op == Op::species});
        };
        const bool is_last = &nodes == &barriers.by_level.back();
        for (const NodeId id : nodes) {
            const bool reduces = is_device_reduction(graph_[id]);
            if (reduces) level.reductions.push_back(lowered(id));
            if (!is_last) assign(added[id] = reduces ? planning_.declare_scalar().id : temporary_field(), id);
        }
        for (std::size_t i = 0; is_last && i < updates.size(); ++i) assign(updates[i].first, updates[i].second);
        kept.merge(added);
    }
}

std::vector<NodeId> ProgramBuilder::formulas() {
    std::vector<NodeId> roots;
    for (const Level& level : then().levels_) {
        for (const bool are_regular : {false, true})
            std::ranges::copy(for_cells(graph_, values_of(level.fields), are_regular), std::back_inserter(roots));
        for (const ScalarResult& result : level.scalars) roots.push_back(result.value);
    }
    return roots;
}

// The reductions come first and their scalars last, so that all see the same values.
void ProgramBuilder::plan_level(const Level& level, const FormulaPass& common, std::vector<PassId>& passes) {
    const std::vector<NodeId> values = values_of(level.fields);
    const bool is_pointwise = are_pointwise(graph_, values), is_by_rows = planning_.plan.decomposition.is_by_rows;
    // The kernels that take the cells one by one pass over those outside a shape, and take a family in a loop.
    const bool sets_family = level.fields.size() >= DeviceProfile::shortest_looped_sum &&
                             std::ranges::all_of(level.fields, &GraphResult::is_species);
    const bool is_by_cells =
        !is_pointwise || sets_family || (common.is_stepping && planning_.problem.shape && !values.empty());
    const bool are_fused =
        is_pointwise && (!level.reductions.empty() || (sets_family && !is_by_rows && !common.is_stepping));
    ReductionPass reduction{common, level.reductions, are_fused ? level.fields : std::vector<GraphResult>{},
                            level.scalars};
    if (!level.reductions.empty() || are_fused) add_reduction_pass(planning_, reduction, passes);
    if (!are_fused && is_by_rows && is_by_cells) {
        passes.push_back(add_stencil_pass(planning_, common, level.fields));
    } else if (!are_fused) {
        std::ranges::copy(schedule_graph(planning_, common, level.fields), std::back_inserter(passes));
    }
    reduction.finishes = true;
    if (!level.scalars.empty()) add_reduction_pass(planning_, reduction, passes);
}

ProgramId ProgramBuilder::finish(const ScalarTable& constants, bool is_stepping) {
    const std::vector<NodeId> nodes = graph_.walk(formulas());
    const bool takes_numbers = std::ranges::any_of(nodes, [&](NodeId id) { return graph_[id].op == Op::argument; });
    Program program{{}, constants, fields_};
    for (const Level& level : levels_)
        plan_level(level, {constants, is_stepping, fields_, takes_numbers || !fields_.empty()}, program.passes);
    planning_.plan.programs.push_back(std::move(program));
    return planning_.plan.programs.size() - 1;
}

ProgramId ProgramBuilder::plan() {
    NodeMap done;
    for (Level& level : then().levels_) {
        for (GraphResult& result : level.fields) result.value = without_stages(planning_, result.value, done);
        for (ScalarResult& result : level.scalars) result.value = without_stages(planning_, result.value, done);
        for (NodeId& reduction : level.reductions) reduction = without_stages(planning_, reduction, done);
    }
    // Programs that differ only in their numbers, such as events, then share their kernels.
    return finish(plan_constants(planning_, formulas(), fields_.empty()), false);
}

ProgramId ProgramBuilder::plan_in_step() { return finish(planning_.plan.constants, true); }

}  // namespace dapple
