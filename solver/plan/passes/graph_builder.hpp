#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Turns formulas with operators into operator graphs: graphs of pointwise arithmetic, and of
///   forward, inverse   the series along one axis and its sum, which take a derivative on their way;
///   table, mirror      a function of the mode, and the odd part of one (see mode_tables.hpp);
///   staged             a formula of time alone, at a stage of the step.
/// Equal nodes are one, so a subexpression is transformed once however many terms share it.
class GraphBuilder {
public:
    explicit GraphBuilder(Planning& planning) : planning_(planning), graph_(planning.plan.graph) {}

    /// The species at one time.
    struct Stage {
        std::vector<Formula> points;
        std::vector<std::optional<Formula>> modes;  ///< Where known, in the species' own bases.
        std::optional<std::uint32_t> timed_row;     ///< None outside a step.
        NodeMap at_points{};
        std::map<std::pair<NodeId, Bases>, Formula> in_modes{};
    };

    /// The state on the device, at the start of a step or outside any.
    Stage state(std::optional<std::uint32_t> timed_row = {});

    /// The values of a formula at the points, or its coefficients in bases that expand every axis.
    Formula evaluate(Stage& stage, NodeId formula, const Bases& bases);

    /// The bases in which successive first derivatives expand their operand, for each axis.
    using Derivatives = std::array<std::vector<Basis>, 3>;
    Formula convert(Formula field, const Bases& from, const Bases& to, const Derivatives& derivatives = {});

    const ModeTables& tables_of(const Multiplier& multiplier, const Bases& bases);
    Formula multiply(const Multiplier& multiplier, const Bases& bases, Formula coefficients);

private:
    Formula evaluate_operator(Stage& stage, NodeId id, const Bases& bases);
    Formula evaluate_sum(Stage& stage, NodeId formula, const Bases& bases);
    Formula convert_axis(Formula field, std::size_t axis, Basis from, Basis to, const std::vector<Basis>& derivatives);

    Planning& planning_;
    Graph& graph_;
    std::map<std::pair<Multiplier, Bases>, std::size_t> tables_;
};

}  // namespace dapple
