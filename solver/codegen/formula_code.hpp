#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include <optional>
#include "solver/plan/plan.hpp"

namespace dapple {

/// A number as an OpenCL literal of the working precision.
std::string real_literal(double value);

/// Prints formulas as OpenCL statements. Every name in them is generated, so no user text reaches a compiler.
/// A program takes one of these. The statements expect `u`, `point` and `context`, and in an operator graph
/// `mode_tables`.
class FormulaCode {
public:
    FormulaCode(const Graph& graph, const ScalarTable& constants, const ScalarTable& timed = {});
    /// Its statements may also expect `totals`, `shifts` and `numbers`.
    FormulaCode(const Plan& plan, const FormulaPass& pass);

    /// The slot that a launch uses for a stored field.
    [[nodiscard]] std::string slot(std::size_t field) const;
    /// That field's value at a place near the cell's own `place`.
    [[nodiscard]] std::string stored_value(std::size_t field, std::string_view near) const;

    /// The text of values that the kernel already has.
    using Overrides = std::unordered_map<NodeId, std::string>;

    /// Computes the formulas and passes each to `use`, a format string that gets its number and its value.
    /// Fusing multiplications with additions is faster, but sqrt(r^2 - x^2) can then miss zero at x = r.
    [[nodiscard]] std::string statements(const std::vector<NodeId>& roots, std::string_view use, bool fuse,
                                         const Overrides& known = {}) const;

private:
    /// None for a node that is computed from its operands.
    [[nodiscard]] std::optional<std::string> leaf_text(NodeId id, const Overrides& known) const;

    const Graph& graph_;
    std::vector<Field> fields_;
    std::unordered_map<NodeId, std::string> table_entries_;
    mutable std::size_t array_bytes_ = 0;  ///< Of the loops so far.
};

}  // namespace dapple
