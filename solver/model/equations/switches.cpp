#include "solver/model/equations/switches.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include "solver/formula/calculus.hpp"

namespace dapple {

std::vector<NodeId> find_switches(const Graph& graph, const std::vector<NodeId>& roots) {
    std::vector<NodeId> switches = graph.walk(roots, [](const Node& node) { return (node.uses & uses_time) != 0; });
    std::erase_if(switches, [&](NodeId id) {
        // A condition jumps only where its own switches do.
        const Node& node = graph[id];
        const bool is_logical = node.op == Op::choose || (node.op >= Op::logical_and && node.op <= Op::logical_not);
        return !can_jump(node.op) || is_logical || node.is_field || (node.uses & uses_time) == 0;
    });
    return switches;
}

void check_switches_can_be_located(const Problem& problem, NodeId rate) {
    const Graph& graph = problem.graph;
    std::set<NodeId> gliding;  // those that change with time, and not only by jumps
    for (const NodeId id : graph.walk({rate})) {
        const Node& node = graph[id];
        const bool has_gliding = std::ranges::any_of(node.operands, [&](NodeId o) { return gliding.contains(o); });
        const bool is_stepwise = can_jump(node.op) && node.op != Op::mod && node.op != Op::choose;
        if (node.op == Op::time || (has_gliding && !is_stepwise)) gliding.insert(id);
        if (!has_gliding) continue;
        if (node.op == Op::equal || node.op == Op::not_equal) {
            throw TermError(
                id, fmt::format(
                        "the switch {} lasts no time, so it cannot be located; compare with < or >, or use an event",
                        problem.print(id, true)));
        }
        if ((node.op == Op::mod || node.op == Op::floor) && (node.uses & uses_species) != 0) {
            throw TermError(id, fmt::format("the switch {} mixes time with a species, so its times cannot be located; "
                                            "keep t apart from the species inside {}()",
                                            problem.print(id, true), describe(node.op).name));
        }
    }
}

}  // namespace dapple
