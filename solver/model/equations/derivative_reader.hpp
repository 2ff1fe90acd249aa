#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// Gives the operators in parsed formulas their meaning under a method. Throws TermError, for a node of the parsed
/// formula.
class DerivativeReader {
public:
    virtual ~DerivativeReader() = default;

    /// Every derivative is plain, and mean() and integral() become fields.
    virtual NodeId plain(NodeId formula) = 0;
    /// Terms that are a derivative times something uniform are fluxes of this species, and stay so under a factor
    /// such as a porosity.
    virtual NodeId rate(NodeId formula, Species& species) = 0;
    /// The argument of a call such as first_time(), which is taken after each step.
    virtual NodeId remembered(NodeId call) = 0;
    /// A call of influx(), once the rates have been read.
    virtual NodeId influx(NodeId call) = 0;

    /// Makes plain() read this term of the species' rate as rate() does. Stencils read terms later, and ignore it.
    virtual void read_as_in_rate(NodeId /*term*/, const Species& /*species*/) {}

    /// As plain(), but reductions outside any derivative stay, for the host to finish.
    NodeId observed(Graph& graph, NodeId formula) {
        const auto is_atom = [](const Node& node) { return is_operator(node.op) || node.op == Op::influx; };
        return rewrite(
            graph, formula, is_atom, [&](NodeId id) { return graph[id].op == Op::influx ? influx(id) : plain(id); },
            observed_);
    }

private:
    NodeMap observed_;
};

}  // namespace dapple
