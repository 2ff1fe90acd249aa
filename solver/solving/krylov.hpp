#pragma once

#include "solver/runtime/engine.hpp"

namespace dapple {

/// Solves the plan's linear system about the engine's state; see solver/linear/linear_system.hpp.
class KrylovSolver {
public:
    struct Outcome {
        double error = 0;       ///< What is left, as a share of the solution's scale; infinite if that is not finite.
        std::size_t worst = 0;  ///< The unknown that has it.
        bool has_converged = false;
    };

    /// Both must outlive it.
    KrylovSolver(const Plan& plan, Engine& engine) : KrylovSolver(plan, plan.implicit.value().krylov, engine) {}
    /// For another system with the same multigrid.
    KrylovSolver(const Plan& plan, const KrylovPlan& own, Engine& engine) : plan_(plan), own_(own), engine_(engine) {}

    /// Whenever the state, the time or the step has changed. Less than that share of a species' magnitude does not
    /// count.
    void prepare(double time, double step, double least_share);
    /// Only the preconditioner, from the plan's right side. It does not wait for the devices.
    void estimate_solution(Field result) { precondition(own_.precondition, {result}); }
    /// Takes up the plan's right side.
    void start(Field solution);
    /// After start().
    Outcome iterate(double tolerance, int most_products);

    // By unknown, as of start(): its greatest magnitude, and about that of the solution.
    [[nodiscard]] double size(std::size_t unknown) const { return scalars_[own_.sizes[unknown]]; }
    [[nodiscard]] double estimate(std::size_t unknown) const { return scalars_[own_.estimates[unknown]]; }
    /// Of the matrix with a vector, so far.
    [[nodiscard]] std::size_t products() const { return products_; }

private:
    void apply(ProgramId program, const std::vector<Field>& fields);
    /// A program that ends in the preconditioner.
    void precondition(ProgramId program, std::vector<Field> fields);
    [[nodiscard]] Outcome outcome() const;

    const Plan& plan_;
    const KrylovPlan& own_;
    Engine& engine_;
    double time_ = 0;
    std::array<double, 8> numbers_{};
    Field solution_;
    std::vector<double> scalars_;
    std::size_t products_ = 0;
    double gain_ = 0;  ///< The fall of the error's logarithm with each product, as last seen since prepare().
};

}  // namespace dapple
