#pragma once

#include "solver/solving/krylov.hpp"

namespace dapple {

/// With M = 1 for a species that has a rate and 0 for one that is solved for, a stage of a step h solves
///     (M - gamma h J) K = gamma h (F(u + shifts . K) + trend h dF/dt) + gamma M carried . K.
struct RosenbrockStage {
    bool is_at_end;
    double trend;
    std::array<double, 2> shifts;  ///< Of the first stage and the third.
    std::array<double, 3> carried;
};

// RODAS3 (Sandu and others 1997) is of third order and L-stable, and its last stages meet the solved equations. The
// result is u + 2 K1 + K3 + K4, and K4 is its difference from one of second order.
inline constexpr double rosenbrock_gamma = 0.5;
inline constexpr std::array<RosenbrockStage, 4> rosenbrock_stages{
    {{false, 0.5, {}, {}}, {false, 1.5, {}, {4}}, {true, 0, {2, 0}, {1, -1}}, {true, 0, {2, 1}, {1, -1, -8.0 / 3}}}};

/// Why a field could not be solved for.
struct SolveFailure {
    std::string cause;  ///< In words, with the species and its residual.
    std::size_t species = 0;
    bool has_no_solution = false;  ///< Else an iteration failed.
};

/// Takes the steps of a plan that is implicit, and solves for the species that have an equation. It keeps nothing from
/// one step to the next, so the fields are the whole state here too.
class ImplicitSteps {
public:
    /// All must outlive it.
    ImplicitSteps(const Problem& problem, const Plan& plan, Engine& engine)
        : problem_(problem), plan_(plan), own_(plan.implicit.value()), engine_(engine), krylov_(plan, engine) {}

    /// As Engine::advance(). A step that fails leaves the state not finite.
    /// `fastest_rate` is that of the finest wave, which noise needs resolved.
    StepNotes take(const Stretch& stretch, double fastest_rate);
    /// By Newton's method, from their present values. The other species stay.
    bool solve_species(double time);

    [[nodiscard]] const std::optional<SolveFailure>& failure() const { return failure_; }
    /// In products of the matrix with a vector.
    [[nodiscard]] double work() const { return static_cast<double>(krylov_.products() + 2 * solves_); }

    // The parts of a step, in their order: half a reaction, the substeps, the other half, and its close.

    struct Substep {
        double start, end, length;
        std::optional<Step> noise{};  ///< Its counter.
    };

    static std::uint64_t count_substeps(const Problem& problem, const Stretch& stretch, double fastest_rate);
    [[nodiscard]] Substep substep(const Stretch& stretch, Step step, std::uint64_t number, std::uint64_t count) const;
    bool react(const Stretch& stretch, Step step, std::size_t half);
    bool take_stages(const Substep& substep);
    void centre();
    void close(const Stretch& stretch, Step step);

private:
    struct NewtonStep {
        enum class End { converged, moved, stalled, unsolved } end;  ///< After the last two, nothing has changed.
        KrylovSolver::Outcome left;                                  ///< Before it, or of the linear solver.
    };

    bool take_step(const Stretch& stretch, Step step, double fastest_rate);
    bool iterate_newton(double time);
    /// For all solved species, or for one unknown alone. It is damped down to the given share.
    NewtonStep take_newton_step(double time, std::optional<std::size_t> alone, double shortest);
    bool check_balances(double time);
    void start_solve(const ProgramCall& call, Field solution);
    void solve_directly(ProgramCall call, Field solution);
    void add_first_stage(double to_rates, double to_solved);
    /// The share of the first stage that keeps the solved equations clear of their poles.
    double length_before_pole(double time);
    bool fail(std::size_t unknown, std::string_view what, double residual);
    [[nodiscard]] bool is_solved(std::size_t unknown) const {
        return problem_.species[own_.unknowns[unknown]].is_algebraic;
    }
    [[nodiscard]] bool is_single() const { return problem_.precision == Precision::float32; }

    const Problem& problem_;
    const Plan& plan_;
    const ImplicitPlan& own_;
    Engine& engine_;
    KrylovSolver krylov_;
    std::optional<SolveFailure> failure_;
    std::size_t solves_ = 0;
};

}  // namespace dapple
