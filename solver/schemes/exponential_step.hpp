#pragma once

#include "solver/schemes/noise.hpp"

namespace dapple {

/// As rows of the timed table, for each substep of the reaction.
enum class StageTime : std::uint32_t { start = 0, middle = 2, end = 4 };

/// By species, at the points.
struct StepResult {
    Formulas state;
    Formulas errors;  ///< None, or an embedded estimate for each of the model's own species.
};

// Exponential time differencing with Runge-Kutta stages (Cox and Matthews 2002), of all terms but a reaction that is
// split off.
StepResult etdrk2_step(Planning& planning, const Formulas& state);
StepResult etdrk4_step(Planning& planning, const Formulas& state);

/// What exponential schemes are written in. The state between steps is the fields alone: a step transforms them and
/// adds the transformed change, so rounding scales with the change, and a restart needs nothing else.
class ExponentialStep {
public:
    ExponentialStep(Planning& planning, const Formulas& start, const std::vector<Weight>& weights);

    /// Multiplication by one of the weights.
    std::function<Formulas(const Formulas&)> weight(std::size_t number);

    [[nodiscard]] const Formulas& state() const { return state_; }
    Formulas explicit_terms(const Formulas& fields, StageTime time);

    /// Adds this change to the state. The last stage is a result of lower order, so its difference
    /// serves as an embedded estimate of the error.
    StepResult finish(const Formulas& change, const Formulas& last_stage);

private:
    Formula dealiased(Formula coefficients, const Bases& bases);

    Planning& planning_;
    const Problem& problem_;
    GraphBuilder builder_;
    LinearPart linear_;
    std::vector<LinearPart::PlannedWeights> weights_;  ///< By block.
    std::vector<NodeId> explicit_;
    std::map<Bases, std::size_t> masks_;
    Formulas state_;
    StepNoise noise_;
    GraphBuilder::Stage start_;
};

}  // namespace dapple
