#include "solver/plan/passes/state_copies.hpp"

#include <algorithm>
#include <unordered_map>
#include "solver/formula/calculus.hpp"
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/scalars.hpp"

namespace dapple {
namespace {

void plan_jacobian(Planning& planning) {
    const Problem& problem = planning.problem;
    Graph& graph = planning.plan.graph;
    StateCopies& copies = planning.plan.copies;
    const auto part_of_vector = [&](NodeId species) {
        return planning.formula(
            graph.leaf(Op::species, graph[species].index + static_cast<std::uint32_t>(problem.species.size())));
    };
    std::unordered_map<NodeId, Formula> tangents;  // the members of a family share most of theirs
    const auto tangent_of = [&](NodeId root) {
        const auto is_open = [&](const Node& node) {
            return node.op != Op::species && (node.uses & uses_species) != 0 && !tangents.contains(graph.id_of(node));
        };
        for (const NodeId id : graph.walk({root}, is_open)) {
            if (is_open(graph[id]))
                tangents.emplace(id, differentiate_operation(graph, id, [&](NodeId own) { return tangents.at(own); }));
            else
                tangents.emplace(id, graph[id].op == Op::species ? part_of_vector(id) : zero(graph));
        }
        return tangents.at(root);
    };
    for (const Species& species : problem.own_species()) {
        const Formula terms = species.is_algebraic ? zero(graph) : split_pointwise(graph, species.remainder).pointwise;
        const NodeId reaction = (problem.has_locations() ? reaction_in_cell(planning, species, terms) : terms).id;
        Formula linear = zero(graph);
        for (const auto& [coefficient, other, multiplier] : species.terms) {
            if (problem.species[other].value == species.value && multiplier == Multiplier{})
                linear = linear + planning.formula(coefficient);
        }
        const Formula tangent = tangent_of(reaction);
        copies.rates.push_back((planning.formula(reaction) + linear * planning.formula(species.value)).id);
        copies.vector.push_back(part_of_vector(species.value).id);
        copies.tangents.push_back((tangent + linear * part_of_vector(species.value)).id);
        copies.exact_slopes.push_back((species.is_gate ? slope_by(graph, reaction, species.value) : linear).id);
    }
}

/// The choice between interpolation and a shorter step changes the bits of outputs, so it cannot rest on the devices.
/// The nodes of implicit steps would cost more than the shorter step.
std::size_t nodes_to_hold(const Planning& planning) {
    constexpr std::size_t largest_interpolated_state = std::size_t{256} << 20;
    const Problem& problem = planning.problem;
    if (problem.step_control != StepControl::adaptive) return 0;
    const std::size_t bytes = volume(problem.grid.points) * problem.species.size() * planning.real_size();
    return problem.clock.is_automatic && !problem.numerics.is_implicit() && bytes <= largest_interpolated_state
               ? interpolated_nodes
               : 1;
}

}  // namespace

void plan_state_copies(Planning& planning) {
    const Problem& problem = planning.problem;
    Plan& plan = planning.plan;
    StateCopies& copies = plan.copies;
    const bool is_checked = problem.step_control != StepControl::none;
    const bool is_noisy =
        std::ranges::any_of(problem.species, [&](const Species& own) { return problem.is_noisy(own); });
    copies.nodes = nodes_to_hold(planning);
    const std::size_t inside_windows = copies.nodes + (copies.nodes > 0 && !copies.estimates ? 1 : 0);
    copies.count = !is_checked ? 1 : 2 + std::max<std::size_t>(inside_windows, is_noisy ? 1 : 0);
    const std::size_t state_bytes = plan.buffers[plan.state].bytes;
    while (planning.options.has_spare_memory && copies.buffers.size() < copies.count)
        copies.buffers.push_back(plan.add_subdomain_buffer("copies", state_bytes));
    // From the host, a part of each copy that a comparison reads must fit at once.
    constexpr std::size_t least_part = 16 << 10;
    if (copies.buffers.empty())
        plan.grow_buffer(plan.observation.staging, interpolated_nodes * std::min(state_bytes, least_part));
    // A step and its half, and two more where the step changes or is cut short.
    if (is_checked && planning.options.has_spare_memory) plan.coefficient_sets = 4;

    constexpr std::size_t findings_per_species = 12;
    copies.group_size = planning.limits.prefers_serial ? 1 : DeviceProfile::comparing_items;
    copies.groups = std::min<std::size_t>(
        divide_up(state_bytes / planning.real_size(), DeviceProfile::compared_values),
        planning.limits.prefers_serial ? DeviceProfile::serial_comparing_groups : DeviceProfile::comparing_groups);
    const std::size_t place_bytes = problem.species.size() * planning.real_size();
    copies.findings = plan.add_buffer("staging", copies.groups * findings_per_species * place_bytes);
    copies.scales = plan.add_buffer("tables", 2 * place_bytes);

    if (is_checked) plan_jacobian(planning);
    std::vector<NodeId> roots = copies.tangents;
    std::ranges::copy(copies.rates, std::back_inserter(roots));
    std::ranges::copy(copies.exact_slopes, std::back_inserter(roots));
    copies.constants = plan_constants(planning, roots);
}

}  // namespace dapple
