#include "solver/plan/passes/subgraphs.hpp"

#include <set>
#include <utility>

namespace dapple {
namespace {

/// Each is named by the node that is its own leader.
class DisjointSets {
public:
    NodeId leader_of(NodeId id) {
        while (leaders_.try_emplace(id, id).first->second != id) id = leaders_[id] = leaders_[leaders_[id]];
        return id;
    }
    void join(NodeId a, NodeId b) {
        const NodeId leader = leader_of(b);
        leaders_[leader_of(a)] = leader;
    }

private:
    std::unordered_map<NodeId, NodeId> leaders_;
};

}  // namespace

std::vector<NodeId> phase_roots(const Graph& graph, const GraphPass& pass, const Subgraph& subgraph,
                                std::size_t phase) {
    std::vector<NodeId> roots = subgraph[phase].stored;
    roots.insert(roots.end(), subgraph[phase].carried.begin(), subgraph[phase].carried.end());
    for (const NodeId transform : subgraph[phase].transforms) roots.push_back(graph[transform].operands[0]);
    if (phase + 1 < subgraph.size()) return roots;
    for (const GraphResult& result : pass.results) roots.push_back(result.value);
    return roots;
}

std::vector<NodeId> kept_by(const Phase& phase) {
    std::vector<NodeId> kept = phase.carried;
    kept.insert(kept.end(), phase.transforms.begin(), phase.transforms.end());
    return kept;
}

std::vector<std::vector<NodeId>> nodes_by_phase(const Graph& graph, const GraphPass& pass, const Subgraph& subgraph) {
    std::set<NodeId> kept;
    const auto is_computed = [&](const Node& node) {
        return node.is_field && node.op != Op::mirror && !kept.contains(graph.id_of(node)) &&
               !pass.loaded.contains(graph.id_of(node));
    };
    std::vector<std::vector<NodeId>> nodes;
    for (std::size_t phase = 0; phase < subgraph.size(); ++phase) {
        nodes.push_back(graph.walk(phase_roots(graph, pass, subgraph, phase), is_computed));
        for (const NodeId id : kept_by(subgraph[phase])) kept.insert(id);
    }
    return nodes;
}

std::set<NodeId> values_in_modes(const Graph& graph, const GraphPass& pass, const Subgraph& subgraph) {
    const std::vector<std::vector<NodeId>> nodes = nodes_by_phase(graph, pass, subgraph);
    std::set<NodeId> held, seeds;  // all else is computed from leaves, wherever it is needed
    DisjointSets sets;
    for (std::size_t phase = 0; phase < subgraph.size(); ++phase) {
        for (const NodeId id : nodes[phase]) {
            if (graph[id].op == Op::table) seeds.insert(id);
            if (graph[id].op == Op::table || pass.loaded.contains(id)) held.insert(id);
            if (held.contains(id) || graph[id].op == Op::mirror) continue;
            for (const NodeId operand : graph[id].operands) {
                if (held.contains(operand)) held.insert(id), sets.join(operand, id);
            }
        }
        for (const NodeId id : kept_by(subgraph[phase])) held.insert(id);
        for (const NodeId id : subgraph[phase].transforms)
            seeds.insert(graph[id].op == Op::forward ? id : graph[id].operands[0]);
    }
    std::set<NodeId> leaders;
    for (const NodeId id : seeds) leaders.insert(sets.leader_of(id));
    std::erase_if(held, [&](NodeId id) { return !leaders.contains(sets.leader_of(id)); });
    return held;
}

HeldArrays::HeldArrays(const Graph& graph, const GraphPass& pass, const Subgraph& subgraph)
    : nodes_(nodes_by_phase(graph, pass, subgraph)) {
    for (std::size_t phase = 0; phase < nodes_.size(); ++phase) {
        for (const NodeId id : nodes_[phase]) last_phase_[id] = phase;
    }
}

std::size_t HeldArrays::take() {
    if (free_.empty()) return count_++;
    const std::size_t array = free_.back();
    free_.pop_back();
    return array;
}

void HeldArrays::release_after(std::size_t phase) {
    for (const NodeId id : nodes_[phase]) {
        if (holds(id) && last_phase_.at(id) == phase) free_.push_back(held_.extract(id).mapped());
    }
}

void separate_subgraphs(const Graph& graph, GraphPass& pass) {
    const Subgraph whole = std::exchange(pass.subgraphs, {}).front();
    std::vector<NodeId> roots;
    for (const Phase& phase : whole) roots.insert(roots.end(), phase.stored.begin(), phase.stored.end());
    const auto is_computed = [&](const Node& node) {
        return node.is_field && !node.operands.empty() && node.op != Op::staged &&
               !pass.loaded.contains(graph.id_of(node));
    };

    DisjointSets sets;
    for (const NodeId id : graph.walk(roots, is_computed)) {
        for (const NodeId operand : is_computed(graph[id]) ? graph[id].operands : std::vector<NodeId>{}) {
            if (is_computed(graph[operand])) sets.join(operand, id);
        }
    }

    std::map<NodeId, std::size_t> subgraph_of;
    for (std::size_t phase = 0; phase < whole.size(); ++phase) {
        for (const auto list : {&Phase::stored, &Phase::carried, &Phase::transforms}) {
            for (const NodeId id : whole[phase].*list) {
                const auto [subgraph, is_new] = subgraph_of.try_emplace(sets.leader_of(id), pass.subgraphs.size());
                if (is_new) pass.subgraphs.emplace_back(whole.size());
                (pass.subgraphs[subgraph->second][phase].*list).push_back(id);
            }
        }
    }
}

}  // namespace dapple
