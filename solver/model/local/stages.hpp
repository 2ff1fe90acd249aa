#pragma once

#include <span>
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

    [[nodiscard]] RklStage stage(std::size_t substep, std::size_t number, double dt) const;
    [[nodiscard]] double evaluations() const { return static_cast<double>(substeps) * static_cast<double>(stages); }
};

/// Sets the problem's stiff terms, from the part of each rate that the stages take.
void find_stiff_terms(Problem& problem);

/// The cheapest that is stable. `bounds` has one for each stiff term's coefficient.
StagePlan choose_stages(const Problem& problem, std::span<const double> bounds, double dt);

/// For half of such a step. It has as many substeps as the whole, or the two would be the same and show no error.
StagePlan choose_stages_of_half(const Problem& problem, std::span<const double> bounds, double half_step);

}  // namespace dapple
