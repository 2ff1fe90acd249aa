#pragma once

#include "solver/model/accuracy.hpp"
#include "solver/model/local/stages.hpp"
#include "solver/stepping/integrator_state.hpp"

namespace dapple {

/// What keeps controlled steps from being longer.
struct Hindrance {
    enum class Cause {
        error,
        stability,  ///< Of the explicit reaction.
        feature,    ///< Of `term`; see FeatureCheck.
        transport,  ///< The stages of a local method would be too many, or a stabiliser lags behind.
        upsurge     ///< Something happened inside a window that its ends may not show.
    };

    Cause cause = Cause::error;
    std::size_t species = 0;
    NodeId term = 0;
};

/// Of a window. Each share passes up to 1.
struct Verdict {
    double error = 0;      ///< As a share of what the tolerance allows.
    double stiffness = 0;  ///< The reaction's fastest rate.
    double excess = 0;     ///< Of the worst of all tests, as an error.
    Hindrance hindrance{};
    std::vector<double> paces{}, lost_levels{};  ///< See IntegratorState.
    std::optional<std::size_t> returning{};      ///< A species that has underflowed, and would now be back.

    [[nodiscard]] bool passes() const { return excess <= 1; }
};

/// Says what to measure of some steps, and whether they pass. It holds no state of the run.
class WindowJudge {
public:
    /// Both must outlive it.
    WindowJudge(const Problem& problem, FeatureCheck& features);

    [[nodiscard]] const SchemeAccuracy& accuracy() const { return accuracy_; }
    [[nodiscard]] const ErrorNorm& norm() const { return norm_; }

    /// The most steps in a window, after so many have been taken.
    [[nodiscard]] Step most_steps(Step steps_taken) const;
    /// The time below which no step goes.
    [[nodiscard]] double least_time() const;
    /// A step, in units of dt, that is far shorter than anything that the reaction or the derivatives do.
    [[nodiscard]] double short_step(double stiffness, const StiffnessBounds& bounds) const;
    /// One in which diffusion crosses the box, or the reaction has had its effect.
    [[nodiscard]] double crossing_step(double stiffness, const StiffnessBounds& bounds) const;
    /// The reaction's rate as a share of the fastest at which a step, in units of dt, is stable.
    [[nodiscard]] double instability(double stiffness, double step, const StiffnessBounds& bounds) const;

    /// Of the state with a copy, and of the reaction under a step of this length.
    [[nodiscard]] ComparisonOrder measuring(Copy copy, double time, double step) const;
    /// After a window has been taken: whole into Copy::trial and as halves, or once with its embedded estimate.
    [[nodiscard]] ComparisonOrder comparing(const Window& window) const;
    [[nodiscard]] ErrorNorm::Steps steps_of(const Window& window) const;
    Verdict judge(const IntegratorState& state, const Window& window, const std::vector<Comparison>& comparisons,
                  const StiffnessBounds& bounds) const;

private:
    [[nodiscard]] double allowed_error(const Window& window) const;
    [[nodiscard]] std::optional<std::size_t> find_lag(const Sizes& sizes, const Window& window,
                                                      const std::vector<Comparison>& comparisons,
                                                      const StiffnessBounds& bounds) const;
    [[nodiscard]] std::optional<NodeId> find_crossing(const IntegratorState& state, const Window& window,
                                                      const std::vector<Comparison>& comparisons) const;

    void follow_lost_species(const IntegratorState& state, const Window& window,
                             const std::vector<Comparison>& comparisons, Verdict& verdict) const;

    const Problem& problem_;
    FeatureCheck& features_;
    SchemeAccuracy accuracy_;
    ErrorNorm norm_;
};

/// The species that leads the fastest mode of the reaction.
std::size_t stiffest_species(const std::vector<Comparison>& comparisons);

}  // namespace dapple
