#include "solver/plan/flow_strands.hpp"

#include <set>
#include <utility>

namespace dapple {

std::vector<NodeId> round_roots(const Graph& graph, const FlowPass& pass, const FlowStrand& strand, std::size_t round) {
    std::vector<NodeId> roots = strand[round].stored;
    roots.insert(roots.end(), strand[round].carried.begin(), strand[round].carried.end());
    for (const NodeId transform : strand[round].transforms) roots.push_back(graph[transform].operands[0]);
    if (round + 1 < strand.size()) return roots;
    for (const FlowResult& result : pass.results) roots.push_back(result.value);
    return roots;
}

std::vector<NodeId> kept_by(const FlowRound& round) {
    std::vector<NodeId> kept = round.carried;
    kept.insert(kept.end(), round.transforms.begin(), round.transforms.end());
    return kept;
}

std::vector<std::vector<NodeId>> nodes_by_round(const Graph& graph, const FlowPass& pass, const FlowStrand& strand) {
    std::set<NodeId> kept;
    const auto is_computed = [&](const Node& node) {
        return node.is_field && node.op != Op::mirror && !kept.contains(graph.id_of(node)) &&
               !pass.loaded.contains(graph.id_of(node));
    };
    std::vector<std::vector<NodeId>> nodes;
    for (std::size_t round = 0; round < strand.size(); ++round) {
        nodes.push_back(graph.walk(round_roots(graph, pass, strand, round), is_computed));
        for (const NodeId id : kept_by(strand[round])) kept.insert(id);
    }
    return nodes;
}

HeldArrays::HeldArrays(const Graph& graph, const FlowPass& pass, const FlowStrand& strand)
    : nodes_(nodes_by_round(graph, pass, strand)) {
    for (std::size_t round = 0; round < nodes_.size(); ++round) {
        for (const NodeId id : nodes_[round]) last_round_[id] = round;
    }
}

std::size_t HeldArrays::take() {
    if (free_.empty()) return count_++;
    const std::size_t array = free_.back();
    free_.pop_back();
    return array;
}

void HeldArrays::release_after(std::size_t round) {
    for (const NodeId id : nodes_[round]) {
        if (holds(id) && last_round_.at(id) == round) free_.push_back(held_.extract(id).mapped());
    }
}

void separate_strands(const Graph& graph, FlowPass& pass) {
    const FlowStrand whole = std::exchange(pass.strands, {}).front();
    std::vector<NodeId> roots;
    for (const FlowRound& round : whole) roots.insert(roots.end(), round.stored.begin(), round.stored.end());
    const auto is_computed = [&](const Node& node) {
        return node.is_field && !node.operands.empty() && node.op != Op::staged &&
               !pass.loaded.contains(graph.id_of(node));
    };

    // Disjoint sets, each named by the node that is its own leader.
    std::unordered_map<NodeId, NodeId> leaders;
    const auto leader_of = [&](NodeId id) {
        while (leaders.try_emplace(id, id).first->second != id) id = leaders[id] = leaders[leaders[id]];
        return id;
    };
    for (const NodeId id : graph.walk(roots, is_computed)) {
        for (const NodeId operand : is_computed(graph[id]) ? graph[id].operands : std::vector<NodeId>{}) {
            if (is_computed(graph[operand])) leaders[leader_of(operand)] = leader_of(id);
        }
    }

    std::map<NodeId, std::size_t> strand_of;
    for (std::size_t round = 0; round < whole.size(); ++round) {
        for (const auto list : {&FlowRound::stored, &FlowRound::carried, &FlowRound::transforms}) {
            for (const NodeId id : whole[round].*list) {
                const auto [strand, is_new] = strand_of.try_emplace(leader_of(id), pass.strands.size());
                if (is_new) pass.strands.emplace_back(whole.size());
                (pass.strands[strand->second][round].*list).push_back(id);
            }
        }
    }
}

}  // namespace dapple
