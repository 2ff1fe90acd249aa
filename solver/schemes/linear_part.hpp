#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Linear terms among the species, and multiplication by functions of them. It holds each species as its modes, or as
/// its values at the points where its terms have no derivative.
class LinearPart {
public:
    /// Species that the terms couple.
    struct Block {
        BlockWeights weights;
        std::vector<AxisSet> parts;
        bool needs_modes = false;
    };

    /// A block's weights in the plan: as tables, or as variables where they are the same for all modes.
    struct PlannedWeights {
        BlockWeights weights;
        std::optional<std::size_t> tables;
        std::vector<NodeId> variables;
    };

    /// The terms are by species.
    LinearPart(Planning& planning, const std::vector<std::vector<LinearTerm>>& terms);

    [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
    [[nodiscard]] const Bases& held_in(std::size_t species) const { return held_in_[species]; }
    [[nodiscard]] Formulas zeros() const;

    PlannedWeights plan_weights(Block block, std::vector<Weight> weights);
    /// Adds the product of one weight and the fields to `sum`.
    void add_product(const PlannedWeights& planned, std::size_t weight, const Formulas& fields, Formulas& sum) const;

private:
    void add_block(const std::vector<std::size_t>& species, const std::vector<std::vector<LinearTerm>>& terms,
                   const Relation& reaches);

    Planning& planning_;
    std::vector<Block> blocks_;
    std::vector<Bases> held_in_;
};

}  // namespace dapple
