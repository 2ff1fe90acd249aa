#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// What a phase stores, what it carries, the operands of its transforms, and in the last phase the results.
std::vector<NodeId> phase_roots(const Graph& graph, const GraphPass& pass, const Subgraph& subgraph, std::size_t phase);

/// What a phase leaves in private arrays: the values that it carries, then its transforms.
std::vector<NodeId> kept_by(const Phase& phase);

/// The nodes that each phase computes, loads, or takes from an earlier phase.
std::vector<std::vector<NodeId>> nodes_by_phase(const Graph& graph, const GraphPass& pass, const Subgraph& subgraph);

/// The values that lie along the pass's lines as its transforms' coefficients do, since they meet those in a formula.
std::set<NodeId> values_in_modes(const Graph& graph, const GraphPass& pass, const Subgraph& subgraph);

/// Numbers the private arrays in which values pass from phase to phase, and uses each again once it is free.
class HeldArrays {
public:
    HeldArrays(const Graph& graph, const GraphPass& pass, const Subgraph& subgraph);

    /// See nodes_by_phase().
    [[nodiscard]] const std::vector<NodeId>& nodes_in(std::size_t phase) const { return nodes_[phase]; }

    /// An array for good.
    std::size_t take();
    /// An array up to the last phase that reads the value.
    std::size_t hold(NodeId id) { return held_[id] = take(); }
    void release_after(std::size_t phase);

    [[nodiscard]] bool holds(NodeId id) const { return held_.contains(id); }
    [[nodiscard]] std::size_t of(NodeId id) const { return held_.at(id); }
    [[nodiscard]] std::size_t held_now() const { return held_.size(); }
    [[nodiscard]] std::size_t count() const { return count_; }

private:
    std::vector<std::vector<NodeId>> nodes_;
    std::unordered_map<NodeId, std::size_t> held_, last_phase_;
    std::vector<std::size_t> free_;
    std::size_t count_ = 0;
};

/// Cuts the one subgraph of a pass into subgraphs that share no computed value, such as those of uncoupled species.
/// Separate work-groups take them, each with fewer registers, which hides more of the wait for memory.
void separate_subgraphs(const Graph& graph, GraphPass& pass);

}  // namespace dapple
