#include "solver/sensitivity/smoothness.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "solver/builder/problem_builder.hpp"
#include "solver/formula/calculus.hpp"
#include "solver/model/identity.hpp"
#include "solver/runtime/workspace.hpp"

namespace dapple {
namespace {

/// if() only jumps by its condition, and logic by its comparisons.
bool is_threshold(const Node& node) {
    return can_jump(node.op) && node.op != Op::choose && (node.op < Op::logical_and || node.op > Op::logical_not) &&
           !node.is_constant();
}

bool holds_any(const Graph& graph, const std::vector<NodeId>& formulas, const std::vector<NodeId>& leaves) {
    return std::ranges::any_of(graph.walk(formulas), [&](NodeId id) { return std::ranges::count(leaves, id) > 0; });
}

std::vector<NodeId> formulas_of_run(const Problem& problem) {
    std::vector<NodeId> roots;
    for (const Species& species : problem.own_species()) {
        roots.insert(roots.end(), {species.written_rate, species.initial, species.noise, species.conserved_noise});
        for (const BoundaryCondition& wall : species.walls()) {
            if (wall.has_value()) roots.push_back(wall.value);
        }
    }
    for (const Event& event : problem.events) {
        for (const auto& entry : event.new_values) roots.push_back(entry.second);
    }
    return roots;
}

}  // namespace

std::vector<double> parameters_under(const Problem& problem, const ParameterValues& assigned) {
    return parameter_values(ProblemBuilder(*problem.model, assigned).problem());
}

void check_parameter_moves(const Problem& problem, ParameterValues assigned, const std::string& name, double value) {
    const EarlierNumerics same = EarlierNumerics::exactly(problem.numerics);
    const Identity before = structure_of(rebuild_problem(problem, assigned, same));
    assigned[name] = value;
    std::vector<std::string> keys;
    try {
        const Problem moved = rebuild_problem(problem, assigned, same);
        keys = differing_keys(before, structure_of(moved));
    } catch (const InputError& error) {
        throw InputError(fmt::format("{} cannot move to {:.9g}: {}", name, value, error.what()));
    }
    std::erase_if(keys, [](const std::string& key) {
        return !key.starts_with("domain.") && !key.starts_with("time.") && key != "events" && key != "seed";
    });
    if (!keys.empty())
        throw InputError(fmt::format(
            "{} changes {}, and only the equations, the walls' values and the initial values may vary{}", name,
            fmt::join(keys, ", "),
            std::ranges::count(keys, "domain.size") > 0 ? ". Keep the box, and divide each derivative by its length"
                                                        : ""));
}

void check_output_is_smooth(const Problem& problem, const std::string& name, NodeId formula) {
    const Graph& graph = problem.graph;
    const auto refuse = [&](const std::string& cause) {
        throw InputError(fmt::format("{} has no gradient: {}", name, cause));
    };
    std::vector<NodeId> nodes = graph.walk({formula}, [](const Node& node) { return node.op != Op::recorded; });
    std::ranges::reverse(nodes);  // so that the message names the outermost cause
    for (const NodeId id : nodes) {
        const Node& node = graph[id];
        if (node.op == Op::regions) refuse("regions() is a count, which moves only by jumps");
        if (is_threshold(node) && (node.uses & uses_species) != 0)
            refuse(fmt::format("{} moves only by jumps. Use a smooth step, such as tanh()", problem.print(id)));
        if (node.op == Op::at && !std::all_of(node.operands.begin() + 1, node.operands.end(),
                                              [&](NodeId own) { return graph[own].is_constant(); }))
            refuse("the position in at() must be constant");
        if (is_reduction(node.op) && node.op != Op::mean && node.op != Op::integral && node.op != Op::minimum &&
            node.op != Op::maximum && node.op != Op::at)
            refuse(fmt::format("{}() has no derivative", describe(node.op).name));
    }
    for (const History& history : problem.histories) {
        const bool is_timed = history.op == Op::first_time || history.op == Op::last_time || history.op == Op::duration;
        if (!contains(graph, formula, problem.species[history.record].value)) continue;
        const std::vector<NodeId> parts = graph.walk({history.argument});
        if (!is_timed && std::ranges::any_of(parts, [&](NodeId id) {
                return is_threshold(graph[id]) && (graph[id].uses & uses_species) != 0;
            }))
            refuse(fmt::format("{} moves only by jumps. Use duration(), or a smooth step",
                               problem.print(history.written)));
    }
}

void check_run_is_smooth(const Problem& problem, const std::vector<NodeId>& outputs, const std::string& name,
                         const std::vector<NodeId>& leaves, Listener& listener) {
    const Graph& graph = problem.graph;
    const auto refuse = [&](const std::string& cause) {
        throw InputError(fmt::format("there is no gradient by {}: {}", name, cause));
    };
    if (!problem.fluctuations.empty()) refuse("noise that vanishes with its species is drawn with jumps");
    std::vector<NodeId> roots = formulas_of_run(problem);
    roots.insert(roots.end(), outputs.begin(), outputs.end());
    // The host integrates over a layer, so its edges move smoothly.
    const auto is_open = [&](const Node& node) {
        return node.op != Op::recorded &&
               std::ranges::count(problem.segment_means, graph.id_of(node), &SegmentMean::formula) == 0;
    };
    for (const NodeId id : graph.walk(roots, is_open)) {
        const Node& node = graph[id];
        if (node.op == Op::at && std::any_of(node.operands.begin() + 1, node.operands.end(),
                                             [&](NodeId own) { return holds_any(graph, {own}, leaves); }))
            refuse("it moves the position in at()");
        if (!is_threshold(node) || !is_open(node)) continue;
        if ((node.uses & uses_species) != 0) {
            listener.warn_once(fmt::format(
                "the gradient takes the switch {} as fixed. That is right only if its formula has no jump there",
                problem.print(id)));
        } else if (holds_any(graph, {id}, leaves)) {
            refuse(fmt::format("it moves the switch {}. Use a smooth step, such as tanh()", problem.print(id)));
        }
    }
    const auto is_layered = [&](const SegmentMean& mean) { return holds_any(graph, {mean.formula}, leaves); };
    if (problem.has_locations() && std::ranges::any_of(problem.segment_means, is_layered))
        refuse("with compartments or surfaces, it may not stand in a diffusivity that depends on position");
    for (const NodeId leaf : leaves) {
        if (graph[leaf].op != Op::input) continue;
        if (problem.locations.box) refuse("the host interpolates it to the surface");
        if (holds_any(graph, roots_of(problem.locations.regions), {leaf})) refuse("it decides domain.compartments");
        if (problem.shape && contains(graph, *problem.shape, leaf)) refuse("it decides domain.shape");
        if (std::ranges::any_of(problem.segment_means,
                                [&](const SegmentMean& mean) { return contains(graph, mean.formula, leaf); }))
            refuse(
                "its resistance is integrated between the points. Give it on the grid itself, and multiply it by no "
                "formula of position");
        if (std::ranges::any_of(problem.inputs, [&](const Input& own) {
                return own.slope_of && own.slope_of->first == graph[leaf].index;
            }))
            refuse("its slope between walls is taken on the host. Set domain.method: finite-volume");
    }
}

}  // namespace dapple
