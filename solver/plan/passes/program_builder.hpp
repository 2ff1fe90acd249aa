#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Turns formulas into the passes of a Program.
///
/// A formula may hold pointwise operations, the transforms of graph_builder.hpp, Op::neighbour of any formula, and the
/// reductions Op::total and Op::greatest. What must be complete before the rest can start goes through temporary fields
/// and scalars, which the builder declares.
class ProgramBuilder {
public:
    /// A launch may name other fields in place of these.
    explicit ProgramBuilder(Planning& planning, std::vector<Field> fields = {})
        : planning_(planning), graph_(planning.plan.graph), fields_(std::move(fields)) {}

    /// Each target is a leaf: a species, a value of a Field, or a scalar.
    ProgramBuilder& set(Formula target, Formula value);
    ProgramBuilder& set(const Formulas& targets, const Formulas& values);
    /// Sets a new field of one value, and returns its leaf.
    Formula keep(Formula value);
    /// All that has been set since the last call sees the values from before. What follows sees the new ones.
    ProgramBuilder& then();

    /// For use outside the steps, with a table of constants of its own.
    ProgramId plan();

    // For a part of every step, whose formulas share the plan's stepping scalars.
    std::vector<NodeId> formulas();
    ProgramId plan_in_step();

private:
    /// Results that need nothing from each other.
    struct Level {
        std::vector<GraphResult> fields;
        std::vector<NodeId> reductions;
        std::vector<ScalarResult> scalars;
    };

    void add_levels(std::vector<std::pair<NodeId, NodeId>> updates);
    void plan_level(const Level& level, const FormulaPass& common, std::vector<PassId>& passes);
    ProgramId finish(const ScalarTable& constants, bool is_stepping);
    NodeId temporary_field();

    Planning& planning_;
    Graph& graph_;
    std::vector<Field> fields_;
    std::vector<std::pair<NodeId, NodeId>> updates_;  ///< Targets and values.
    std::vector<Level> levels_;
    std::size_t temporaries_ = 0;
};

}  // namespace dapple
