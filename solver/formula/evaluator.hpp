#pragma once

#include <functional>
#include <span>
#include <vector>

#include "solver/formula/graph.hpp"

namespace dapple {

/// Evaluates formulas on the host, in double, as often as needed and without allocating.
class Evaluator {
public:
    Evaluator(const Graph& graph, const std::vector<NodeId>& roots);

    /// Gives the value of a node that is neither constant nor pointwise: time, a coordinate, a species, a reduction.
    using Inputs = std::function<double(NodeId)>;

    /// One value per root, valid until the next call.
    std::span<const double> evaluate(const Inputs& inputs);

    /// Takes the present values of the constants, from a graph with the same nodes.
    void reload(const Graph& graph);

private:
    struct Instruction {
        NodeId node = 0;
        std::size_t target = 0;
        double (*apply)(const Arguments&) = nullptr;
        std::array<std::size_t, max_operands> sources{};
        const TimeSeries* series = nullptr;
    };

    std::vector<Instruction> instructions_;
    std::vector<double> registers_;
    std::vector<NodeId> register_nodes_;
    std::vector<std::size_t> root_registers_;
    std::vector<double> results_;
};

}  // namespace dapple
