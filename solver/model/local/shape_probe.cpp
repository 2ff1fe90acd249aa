#include "solver/model/local/shape_probe.hpp"

#include <algorithm>
#include <unordered_map>

namespace dapple {
namespace {

std::vector<NodeId> nodes_of_shape(const Problem& problem) {
    return problem.graph.walk({problem.shape.value()}, &Node::is_field);
}

/// The operand that a choice, a minimum or a maximum takes throughout, by the bounds of all.
std::optional<std::size_t> settled_operand(Op op, const Interval& a, const Interval& b) {
    if (op == Op::choose && (a.is_zero() || !a.holds(0))) return a.is_zero() ? 2 : 1;
    if ((op == Op::min || op == Op::max) && (a.high < b.low || b.high < a.low))
        return (a.high < b.low) == (op == Op::min) ? 0 : 1;
    return std::nullopt;
}

}  // namespace

ShapeProbe::ShapeProbe(const Problem& problem)
    : problem_(problem),
      nodes_(nodes_of_shape(problem)),
      bounds_(problem.graph, nodes_),
      inputs_(problem.inputs.size()),
      stand_ins_(nodes_.size()),
      is_needed_(nodes_.size()) {
    for (std::size_t axis = 0; axis < 3; ++axis)
        first_point_.at(axis) = problem.grid.first_point(axis), spacing_.at(axis) = problem.grid.spacing(axis);
    constexpr unsigned all_axes = 7;
    std::unordered_map<NodeId, std::uint32_t> register_of;
    std::vector<unsigned> axes(nodes_.size());
    for (std::uint32_t target = 0; target < nodes_.size(); ++target) {
        const NodeId id = nodes_[target];
        const Node& node = problem.graph[id];
        register_of[id] = target;
        const bool is_sampled = node.op == Op::input && problem.inputs[node.index].samples.values;
        if (is_sampled)
            inputs_[node.index] = std::make_unique<InputSampler>(problem.inputs[node.index].samples, problem.grid);
        Instruction instruction{node.op, 0, target, node.index, {}, describe(node.op).apply};
        if (!is_sampled && node.op != Op::coordinate && (!node.is_field || instruction.apply == nullptr)) {
            whole_.registers.push_back(node.is_constant() ? node.value : PointSampler(problem, {id})({}, 0)[0]);
            continue;
        }
        whole_.registers.push_back(0);
        instruction.axes = is_sampled ? all_axes : node.op == Op::coordinate ? 1U << node.index : 0;
        for (std::size_t i = 0; i < node.operands.size(); ++i)
            instruction.axes |= axes[instruction.sources.at(i) = register_of.at(node.operands[i])];
        if (instruction.axes == 0) instruction.axes = all_axes;
        axes[target] = instruction.axes;
        std::fill(instruction.sources.begin() + std::ssize(node.operands), instruction.sources.end(),
                  instruction.sources[0]);
        add(whole_, instruction);
    }
    whole_.result = register_of.at(*problem.shape);
    focused_.registers = whole_.registers;
}

void ShapeProbe::add(Tape& tape, const Instruction& instruction) {
    tape.instructions.push_back(instruction);
    if (instruction.op >= Op::less && instruction.op <= Op::greater_equal)
        tape.comparisons.push_back({instruction.sources[0], instruction.sources[1]});
}

std::span<const Interval> ShapeProbe::bound(const Place& low, const Place& high) {
    const auto leaf = [&](NodeId id) {
        const Node& node = problem_.graph[id];
        const std::size_t index = node.index;
        if (node.op == Op::coordinate)
            return Interval{first_point_.at(index) + low.at(index) * spacing_.at(index),
                            first_point_.at(index) + high.at(index) * spacing_.at(index)};
        return node.op == Op::input && inputs_[index] ? inputs_[index]->bounds(low, high) : Interval{};
    };
    return bounds_.evaluate(std::cref(leaf));
}

std::optional<bool> ShapeProbe::is_wholly_inside(const Place& low, const Place& high) {
    const Interval bounds = bound(low, high)[whole_.result];
    return bounds.is_zero() || !bounds.holds(0) ? std::optional(!bounds.is_zero()) : std::nullopt;
}

void ShapeProbe::focus(const Place& low, const Place& high) {
    const auto is_selection = [](const Instruction& own) {
        return own.op == Op::choose || own.op == Op::min || own.op == Op::max || own.op == Op::multiply;
    };
    if (whole_.comparisons.size() < 2 && std::ranges::none_of(whole_.instructions, is_selection)) return;
    low_ = low, high_ = high;
    const std::span<const Interval> bounds = bound(low, high);
    for (std::uint32_t i = 0; i < stand_ins_.size(); ++i) stand_ins_[i] = i;
    for (const Instruction& own : whole_.instructions) {
        if (const auto taken = settled_operand(own.op, bounds[own.sources[0]], bounds[own.sources[1]]))
            stand_ins_[own.target] = stand_ins_[own.sources.at(*taken)];
    }
    std::ranges::fill(is_needed_, 0);
    is_needed_[focused_.result = stand_ins_[whole_.result]] = 1;
    focused_.instructions.clear();
    focused_.comparisons.clear();
    focused_.place.fill(NAN);
    for (std::size_t i = whole_.instructions.size(); i-- > 0;) {
        Instruction own = whole_.instructions[i];
        if (is_needed_[own.target] == 0) continue;
        // The bounds of a product with 0 are 0 even where it is not a number, so only truths count as known.
        const bool is_truth = own.op >= Op::less && own.op <= Op::logical_not;
        if (const Interval& value = bounds[own.target]; is_truth && value.low == value.high) {
            focused_.registers[own.target] = value.low;
            continue;
        }
        for (std::uint32_t& source : own.sources) {
            if (own.apply != nullptr) is_needed_[source = stand_ins_[source]] = 1;
        }
        add(focused_, own);
    }
    std::ranges::reverse(focused_.instructions);
}

inline double ShapeProbe::compute(const Instruction& instruction, const std::vector<double>& registers,
                                  const Place& place) {
    const auto& sources = instruction.sources;
    const double a = registers[sources[0]], b = registers[sources[1]];
    const std::size_t index = instruction.index;
    switch (instruction.op) {
        case Op::coordinate: return first_point_[index] + place[index] * spacing_[index];
        case Op::input: return inputs_[index]->at(place, true);
        case Op::add: return a + b;
        case Op::subtract: return a - b;
        case Op::multiply: return a * b;
        case Op::divide: return a / b;
        case Op::less: return a < b ? 1 : 0;
        case Op::greater: return a > b ? 1 : 0;
        case Op::logical_and: return a != 0 && b != 0 ? 1 : 0;
        case Op::sqrt: return std::sqrt(a);
        case Op::pow: return b == 2 ? a * a : b == 4 ? (a * a) * (a * a) : std::pow(a, b);
        default: return instruction.apply({a, b, registers[sources[2]], registers[sources[3]]});
    }
}

ShapeProbe::Reading ShapeProbe::operator()(const Place& place) {
    bool is_in_focus = true;
    for (std::size_t axis = 0; axis < 3; ++axis)
        is_in_focus = is_in_focus && place[axis] >= low_[axis] && place[axis] <= high_[axis];
    Tape& tape = is_in_focus ? focused_ : whole_;
    unsigned moved = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) moved |= (place[axis] == tape.place[axis] ? 0U : 1U) << axis;
    tape.place = place;
    for (const Instruction& instruction : tape.instructions) {
        if ((instruction.axes & moved) != 0)
            tape.registers[instruction.target] = compute(instruction, tape.registers, place);
    }
    double margin = INFINITY;
    for (const auto& [left, right] : tape.comparisons)
        margin = std::min(margin, std::abs(tape.registers[left] - tape.registers[right]));
    const bool is_inside = std::abs(tape.registers[tape.result]) > 0;
    return {is_inside, is_inside ? margin : -margin};
}

}  // namespace dapple
