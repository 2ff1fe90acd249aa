#include "solver/formula/evaluator.hpp"

#include <unordered_map>
#include "solver/formula/time_series.hpp"

namespace dapple {

Evaluator::Evaluator(const Graph& graph, const std::vector<NodeId>& roots) : results_(roots.size()) {
    const auto is_computed = [](const Node& node) { return !node.is_constant() && describe(node.op).apply != nullptr; };
    std::unordered_map<NodeId, std::size_t> register_of;
    for (const NodeId id : graph.walk(roots, is_computed)) {
        const Node& node = graph[id];
        Instruction instruction{id, registers_.size(), describe(node.op).apply};
        register_of[id] = instruction.target;
        registers_.push_back(node.value);
        register_nodes_.push_back(id);
        if (node.is_constant()) continue;
        for (std::size_t i = 0; is_computed(node) && i < node.operands.size(); ++i) {
            instruction.sources.at(i) = register_of.at(node.operands[i]);
        }
        if (node.op == Op::series) instruction.series = &graph.series_of(node);
        instructions_.push_back(instruction);
    }
    for (const NodeId root : roots) root_registers_.push_back(register_of.at(root));
}

std::span<const double> Evaluator::evaluate(const Inputs& inputs) {
    for (const Instruction& instruction : instructions_) {
        Arguments arguments{};
        for (std::size_t i = 0; i < max_operands; ++i) arguments.at(i) = registers_[instruction.sources.at(i)];
        registers_[instruction.target] = instruction.series != nullptr  ? (*instruction.series)(arguments[0])
                                         : instruction.apply != nullptr ? instruction.apply(arguments)
                                                                        : inputs(instruction.node);
    }
    for (std::size_t i = 0; i < results_.size(); ++i) results_[i] = registers_[root_registers_[i]];
    return results_;
}

void Evaluator::reload(const Graph& graph) {
    for (std::size_t i = 0; i < registers_.size(); ++i) registers_[i] = graph[register_nodes_[i]].value;
}

}  // namespace dapple
