#include "solver/space/mixed_terms.hpp"

#include <algorithm>
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/membranes/locations.hpp"

namespace dapple {
namespace {

std::vector<NodeId> find_inner_parts(const Graph& graph, const LinearSystem& system) {
    const auto order = [&](NodeId formula) {
        int highest = 0;
        for (const Formula unknown : system.unknowns)
            highest = std::max(highest, derivative_order(graph, formula, unknown.id));
        return highest;
    };
    std::vector<NodeId> parts;
    for (const NodeId outer : graph.walk(system.terms, &Node::has_derivative)) {
        if (!is_operator(graph[outer].op) || order(outer) != 4) continue;
        for (const NodeId id : graph.walk({outer}, &Node::has_derivative)) {
            const bool is_part = is_operator(graph[id].op) && order(graph[id].argument()) == 2;
            if (is_part && std::ranges::count(parts, graph[id].argument()) == 0) parts.push_back(graph[id].argument());
        }
    }
    return parts;
}

}  // namespace

MixedTerms::MixedTerms(Planning& planning, const LinearSystem& system)
    : parts(find_inner_parts(planning.plan.graph, system)), terms(system.terms), wider(planning.problem) {
    if (parts.empty()) return;
    Graph& graph = planning.plan.graph;
    NodeMap replaced;
    for (const NodeId part : parts) {
        Species own;
        own.value = replaced[part] = graph.leaf(Op::species, static_cast<std::uint32_t>(wider.species.size()));
        own.written_rate = own.rate = zero(graph).id;
        own.location = location_of(planning.problem, graph, part).value();
        for (std::size_t axis = 0; axis < wider.grid.dimensions; ++axis) {
            if (wider.grid.has_walls(axis)) own.boundary.at(axis).fill({BoundaryCondition::Kind::no_flux});
        }
        wider.species.push_back(own);
    }
    const auto is_part = [&](const Node& node) { return std::ranges::count(parts, graph.id_of(node)) > 0; };
    for (NodeId& term : terms)
        term = rewrite(
            graph, term, is_part, [&](NodeId id) { return replaced.at(id); }, replaced);
    wider.graph = graph;
}

void add_inner_part(MixedSystem& mixed, const Species& species, Formula value, Formula capacity) {
    LinearSystem& all = mixed.system;
    all.unknowns.push_back({value.graph, species.value});
    all.functions.push_back(value - all.unknowns.back());
    all.masses.push_back(value.number(0)), all.factors.push_back(value.number(1));
    mixed.inner_parts.push_back(value);
    mixed.capacities.push_back(capacity);
}

}  // namespace dapple
