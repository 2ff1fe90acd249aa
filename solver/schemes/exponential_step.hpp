#pragma once

#include "solver/schemes/noise.hpp"

namespace dapple {

/// As rows of the timed table, for each substep of the reaction.
enum class StageTime : std::uint32_t { start = 0, middle = 2, end = 4 };

/// What exponential schemes are written in. The state between steps is the fields alone: a step transforms them and
/// adds the transformed change, so rounding scales with the change, and a restart needs nothing else.
class ExponentialStep {
public:
    ExponentialStep(Planning& planning, const std::vector<Weight>& weights);

    /// Multiplication by one of the weights.
    std::function<Fields(const Fields&)> weight(std::size_t number);

    [[nodiscard]] const Fields& state() const { return state_; }
    Fields explicit_terms(const Fields& fields, StageTime time);

    /// Plans the step that adds this change to the state. The last stage is a result of lower order, so its difference
    /// serves as an embedded estimate of the error.
    void finish(const Fields& change, const Fields& last_stage);

private:
    GraphResult keep_greatest(Formula difference);
    Formula dealiased(Formula coefficients, const Bases& bases);

    Planning& planning_;
    const Problem& problem_;
    GraphBuilder builder_;
    LinearPart linear_;
    std::vector<LinearPart::PlannedWeights> weights_;  ///< By block.
    std::vector<NodeId> explicit_, reaction_;          ///< The two parts of each species' remainder.
    std::map<Bases, std::size_t> masks_;
    Fields state_;
    StepNoise noise_;
    GraphBuilder::Stage start_;
};

}  // namespace dapple
