#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "solver/formula/graph.hpp"
#include "solver/support/errors.hpp"

namespace dapple {

/// A part of a formula that cannot be treated correctly.
struct TermError : InputError {
    TermError(NodeId culprit, const std::string& cause) : InputError(cause), node(culprit) {}
    NodeId node;
};

/// A node with arithmetic, so that a scheme reads like its paper. Adding 0 and multiplying by 0 or 1 make no node.
struct Formula {
    Graph* graph;
    NodeId id;

    [[nodiscard]] bool is(double number) const { return (*graph)[id].is_number(number); }
    [[nodiscard]] Formula number(double value) const { return {graph, graph->number(value)}; }
    [[nodiscard]] Formula call(Op op) const { return {graph, graph->apply(op, {id})}; }
    [[nodiscard]] Formula call(Op op, Formula other) const { return {graph, graph->apply(op, {id, other.id})}; }
};

inline Formula zero(Graph& graph) { return {&graph, graph.number(0)}; }

Formula operator-(Formula a);
Formula operator+(Formula a, Formula b);
Formula operator-(Formula a, Formula b);
Formula operator*(Formula a, Formula b);
Formula operator/(Formula a, Formula b);

Formula choose(Formula condition, Formula a, Formula b);

/// Whether the part is the root, or lies under it.
bool contains(const Graph& graph, NodeId root, NodeId part);

using NodeMap = std::unordered_map<NodeId, NodeId>;

/// Rebuilds a formula with `replace(id)` in place of each outermost node that `is_atom` accepts.
/// `done` remembers the results, and may be shared between calls that replace alike.
NodeId rewrite(Graph& graph, NodeId root, const Graph::Filter& is_atom, const std::function<NodeId(NodeId)>& replace,
               NodeMap& done);

struct Summand {
    Formula coefficient;
    NodeId atom;
};

/// Distributes the factors that `is_factor` accepts over sums, in the nodes that `opens` accepts.
/// The formula is the sum of coefficient * atom.
std::vector<Summand> summands(Graph& graph, NodeId root, const Graph::Filter& opens, const Graph::Filter& is_factor);

struct Factor {
    NodeId node;
    bool divides;

    auto operator<=>(const Factor&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// Takes a formula apart at its products, quotients, signs and powers of -1. Past a few dozen factors the rest stay
/// whole.
std::vector<Factor> factors_of(Graph& graph, NodeId root);
Formula product_of(Graph& graph, const std::vector<Factor>& factors);

}  // namespace dapple
