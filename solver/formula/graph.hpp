#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <tuple>
#include <vector>

#include <memory>
#include "solver/formula/operations.hpp"

namespace dapple {

using NodeId = std::uint32_t;

class TimeSeries;

/// What a formula contains, as a bit set.
enum Uses : unsigned {
    uses_parameter = 1U << 0,
    uses_time = 1U << 1,
    uses_position = 1U << 2,
    uses_species = 1U << 3,
    uses_random = 1U << 4,
    uses_derivative = 1U << 5,
    uses_reduction = 1U << 6,
    uses_input = 1U << 7,
};

/// The bit that an operation contributes by itself.
unsigned own_uses(Op op);

/// The index of the derivative by x that div() takes where x is a radius. Any other parsed derivative has its axis.
inline constexpr std::uint32_t radial_divergence = 1U << 11U;

/// That of an Op::average which stands for integral(), where the volume is known only to the device.
inline constexpr std::uint32_t average_as_integral = 1U << 11U;

struct Node {
    Op op = Op::number;
    std::uint32_t index = 0;  ///< Which parameter, axis, species, input or random stream; an operator's code.
    std::vector<NodeId> operands;
    double value = 0;  ///< Meaningful where is_constant().
    unsigned uses = 0;
    bool is_field = false;  ///< Varies from point to point.

    /// The field that an operator acts on.
    [[nodiscard]] NodeId argument() const { return operands[op == Op::convolve ? 1 : 0]; }
    [[nodiscard]] bool is_constant() const { return (uses & ~uses_parameter) == 0; }
    /// As it is written, so that no parameter can change it.
    [[nodiscard]] bool is_number(double number) const { return op == Op::number && value == number; }
    /// With the present values of the parameters.
    [[nodiscard]] bool is_zero() const { return is_constant() && value == 0; }
    [[nodiscard]] bool has_derivative() const { return (uses & uses_derivative) != 0; }
};

/// All formulas of a problem. Equal subexpressions are one node, and operands have smaller ids than their users,
/// so a walk is a loop and a definition used many times costs once.
class Graph {
public:
    NodeId number(double value);
    NodeId parameter(std::uint32_t index, double value);
    /// A parameter with no name, such as the step, that is equal to no other node.
    NodeId variable(double value = 0) { return parameter(~static_cast<std::uint32_t>(size()), value); }
    static bool is_variable(const Node& node) { return node.op == Op::parameter && node.index >> 31U != 0; }
    /// Gives a parameter another value. Those that depend on it follow with the next update_constants().
    void set_value(NodeId parameter, double value) { nodes_[parameter].value = value; }
    void update_constants();
    NodeId leaf(Op op, std::uint32_t index = 0);
    /// Folds operations on plain numbers. Parameters stay nodes, because their values reach kernels as data.
    NodeId apply(Op op, std::vector<NodeId> operands, std::uint32_t index = 0);

    const Node& operator[](NodeId id) const { return nodes_[id]; }
    [[nodiscard]] std::size_t size() const { return nodes_.size(); }
    /// Of a node that lies in this graph.
    [[nodiscard]] NodeId id_of(const Node& node) const { return static_cast<NodeId>(&node - nodes_.data()); }

    using Filter = std::function<bool(const Node&)>;
    /// The nodes under `roots`, operands first, in an order that depends only on the formulas' structure.
    /// The walk goes below a node only where `descend` accepts it.
    [[nodiscard]] std::vector<NodeId> walk(const std::vector<NodeId>& roots, const Filter& descend = {}) const;

    /// Op::series has twice the number of its series as its index, and 1 more for the slope.
    [[nodiscard]] const TimeSeries& series_of(const Node& node) const { return *series.at(node.index / 2); }
    std::vector<std::shared_ptr<const TimeSeries>> series;

private:
    NodeId intern(Node node);

    std::vector<Node> nodes_;
    std::vector<NodeId> derived_constants_;  ///< Operations on parameters, rising.
    std::vector<NodeId> table_;              ///< The nodes by their hashes, with open addressing; at most half full.
};

}  // namespace dapple
