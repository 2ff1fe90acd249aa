#include "solver/model/host/labels.hpp"

#include <algorithm>
#include <atomic>
#include "solver/model/host/host_field.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

struct InputUse {
    bool is_equated = false, is_compared = false, is_a_number = false;
};

std::vector<InputUse> uses_of_inputs(const Problem& problem, const std::vector<NodeId>& roots, bool are_conditions) {
    const Graph& graph = problem.graph;
    std::vector<InputUse> uses(problem.inputs.size());
    const auto note = [&](NodeId id, bool InputUse::*use) {
        if (graph[id].op == Op::input) uses.at(graph[id].index).*use = true;
    };
    for (const NodeId root : roots) note(root, are_conditions ? &InputUse::is_equated : &InputUse::is_a_number);
    for (const NodeId id : graph.walk(roots)) {
        const Node& node = graph[id];
        for (std::size_t i = 0; i < node.operands.size(); ++i) {
            const bool equates =
                (node.op >= Op::equal && node.op <= Op::logical_not) || (node.op == Op::choose && i == 0);
            note(node.operands[i], equates                                               ? &InputUse::is_equated
                                   : node.op >= Op::less && node.op <= Op::greater_equal ? &InputUse::is_compared
                                                                                         : &InputUse::is_a_number);
        }
    }
    return uses;
}

/// Of the steps between neighbours, a smooth field continues nearly all in the same sense, and a blurred mask half.
bool has_plateaus(const Samples& samples) {
    std::atomic<std::size_t> steps = 0, ramps = 0;
    const std::vector<Box> boxes = samples.boxes();
    parallel_for(boxes.size(), 1, [&](std::size_t first, std::size_t end) {
        for (const Box& box : std::span(boxes).subspan(first, end - first)) {
            std::size_t own_steps = 0, own_ramps = 0;
            std::array<std::vector<double>, 3> planes;  // this one, and the two before it
            const std::size_t width = box.extent[0];
            for (std::size_t z = 0; z < box.extent[2]; ++z) {
                std::rotate(planes.begin(), planes.begin() + 2, planes.end());
                planes[0] = samples.read({{box.first[0], box.first[1], box.first[2] + z}, {width, box.extent[1], 1}});
                const std::vector<double>& values = planes[0];
                const auto count = [&](double value, double before, double earlier) {
                    own_steps += value != before ? 1U : 0U,
                        own_ramps += (value - before) * (before - earlier) > 0 ? 1U : 0U;
                };
                for (std::size_t y = 0, i = 0; y < box.extent[1]; ++y) {
                    for (std::size_t x = 0; x < width; ++x, ++i) {
                        if (x > 0) count(values[i], values[i - 1], values[i - std::min<std::size_t>(x, 2)]);
                        if (y > 0) count(values[i], values[i - width], values[i - std::min<std::size_t>(y, 2) * width]);
                        if (z > 0) count(values[i], planes[1][i], planes.at(std::min<std::size_t>(z, 2))[i]);
                    }
                }
            }
            steps += own_steps, ramps += own_ramps;
        }
    });
    return 4 * ramps <= steps;
}

bool holds_labels(const Input& input, const InputUse& use) {
    return input.samples.values &&
           (input.samples.are_labels || use.is_equated || (use.is_compared && has_plateaus(*input.samples.values)));
}

std::vector<NodeId> formulas_of_equations(const Problem& problem) {
    std::vector<NodeId> roots;
    for (const Species& species : problem.own_species()) {
        roots.insert(roots.end(), {species.initial, species.rate, species.noise, species.conserved_noise});
        for (const BoundaryCondition& wall : species.walls()) {
            if (wall.has_value()) roots.push_back(wall.value);
        }
    }
    for (const Event& event : problem.events) {
        for (const auto& assignment : event.new_values) roots.push_back(assignment.second);
    }
    return roots;
}

std::vector<NodeId> formulas_of_outputs(const Problem& problem) {
    std::vector<NodeId> roots = problem.tips;
    for (const auto* outputs : {&problem.output_fields, &problem.diagnostics, &problem.spectra}) {
        for (const NamedFormula& output : *outputs) {
            const Node& node = problem.graph[output.formula];
            const bool is_blanked = node.op == Op::choose && problem.graph[node.operands[0]].op == Op::inside;
            const NodeId shown = is_blanked ? node.operands[1] : output.formula;
            if (problem.graph[shown].op != Op::input) roots.push_back(shown);
        }
    }
    for (const History& history : problem.histories) roots.push_back(history.argument);
    if (problem.stop_condition) roots.push_back(*problem.stop_condition);
    return roots;
}

}  // namespace

void find_labels_in_shape(Problem& problem) {
    const std::vector<InputUse> uses = uses_of_inputs(problem, {problem.shape.value()}, true);
    for (std::size_t i = 0; i < uses.size(); ++i) {
        // In `1 - solid > 0.5` the comparison lies further up.
        const InputUse use{uses[i].is_equated, uses[i].is_compared || uses[i].is_a_number};
        problem.inputs[i].samples.are_labels = holds_labels(problem.inputs[i], use);
    }
}

void find_labels_in_formulas(Problem& problem) {
    if (problem.inputs.empty()) return;
    const std::vector<InputUse> in_equations = uses_of_inputs(problem, formulas_of_equations(problem), false),
                                in_outputs = uses_of_inputs(problem, formulas_of_outputs(problem), false);
    for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
        const InputUse& own = in_equations[i];
        const InputUse& use = own.is_equated || own.is_compared || own.is_a_number ? own : in_outputs[i];
        Input& input = problem.inputs[i];
        if (!(use.is_equated || (use.is_compared && !use.is_a_number)) || !holds_labels(input, use)) continue;
        input.coarsened = input.samples;
        input.coarsened.are_labels = true;
    }
}

}  // namespace dapple
