#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// One stage of the Runge-Kutta-Legendre method (Meyer, Balsara and Aslam 2014). With D(j) its change since the start,
///     D(j) = previous * D(j - 1) + older * D(j - 2) + first * D(1) + rate * F(start + D(j - 1)).
struct RklStage {
    std::size_t number = 1;  ///< From 1.
    double previous = 0, older = 0, first = 0, rate = 0;
    double fraction = 0;  ///< Of the whole step, at which F is taken.
};

/// A step as equal substeps of so many stages. Those reach a decay rate of about stages^2 / 2 per substep, and two are
/// Heun's method, under which limited drift stays non-negative.
struct StagePlan {
    std::size_t substeps = 1, stages = 2;
    bool is_rk4 = false;  ///< Whether its four stages are those of the classical Runge-Kutta method.

    [[nodiscard]] RklStage stage(std::size_t substep, std::size_t number, double dt) const;
    [[nodiscard]] double evaluations() const { return static_cast<double>(substeps) * static_cast<double>(stages); }
    /// The greatest rate of decay, times the whole step, at which it is stable.
    [[nodiscard]] double reach() const {
        return static_cast<double>(substeps) * (is_rk4 ? 2.78 : static_cast<double>(stages * stages + stages - 2) / 2);
    }
};

/// Sets the problem's stiff terms, from the part of each rate that the stages take.
void find_stiff_terms(Problem& problem);

/// What decides the coefficients of a step, besides its length and the parameters.
struct StiffnessBounds {
    std::vector<double> coefficients;  ///< One for each of the problem's bounded_coefficients().
    double reaction = 0;               ///< Its fastest rate, where that is measured for the stages to cover it.

    bool operator==(const StiffnessBounds&) const = default;
};

/// At which the stages must damp or move the finest wave.
double fastest_stage_rate(const Problem& problem, const StiffnessBounds& bounds);

/// The cheapest that is stable.
StagePlan choose_stages(const Problem& problem, const StiffnessBounds& bounds, double dt);

/// For half of such a step. It has as many substeps as the whole, or the two would be the same and show no error.
StagePlan choose_stages_of_half(const Problem& problem, const StiffnessBounds& bounds, double half_step);

}  // namespace dapple
