#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// What a round stores, what it carries, the operands of its transforms, and in the last round the results.
std::vector<NodeId> round_roots(const Graph& graph, const FlowPass& pass, const FlowStrand& strand, std::size_t round);

/// What a round leaves in private arrays: the values that it carries, then its transforms.
std::vector<NodeId> kept_by(const FlowRound& round);

/// The nodes that each round computes, loads, or takes from an earlier round.
std::vector<std::vector<NodeId>> nodes_by_round(const Graph& graph, const FlowPass& pass, const FlowStrand& strand);

/// Numbers the private arrays in which values pass from round to round, and uses each again once it is free.
class HeldArrays {
public:
    HeldArrays(const Graph& graph, const FlowPass& pass, const FlowStrand& strand);

    /// See nodes_by_round().
    [[nodiscard]] const std::vector<NodeId>& nodes_in(std::size_t round) const { return nodes_[round]; }

    /// An array for good.
    std::size_t take();
    /// An array up to the last round that reads the value.
    std::size_t hold(NodeId id) { return held_[id] = take(); }
    void release_after(std::size_t round);

    [[nodiscard]] bool holds(NodeId id) const { return held_.contains(id); }
    [[nodiscard]] std::size_t of(NodeId id) const { return held_.at(id); }
    [[nodiscard]] std::size_t held_now() const { return held_.size(); }
    [[nodiscard]] std::size_t count() const { return count_; }

private:
    std::vector<std::vector<NodeId>> nodes_;
    std::unordered_map<NodeId, std::size_t> held_, last_round_;
    std::vector<std::size_t> free_;
    std::size_t count_ = 0;
};

/// Cuts the one strand of a pass into strands that share no computed value, such as those of uncoupled species.
/// Separate work-groups take them, each with fewer registers, which hides more of the wait for memory.
void separate_strands(const Graph& graph, FlowPass& pass);

}  // namespace dapple
