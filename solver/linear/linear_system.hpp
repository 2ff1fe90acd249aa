#pragma once

#include "solver/plan/passes/program_builder.hpp"

namespace dapple {

/// A x = b about the present state, with J the Jacobian of the species' equations. A row of a species with a rate is
/// I - step J, and one of a species that is solved for is -J. So with a step of 0, only those move. If several are
/// coupled and not linear, a step of -k holds all but the k-th unknown.
struct LinearSystem {
    std::vector<std::size_t> species;
    std::vector<NodeId> terms;                           ///< Of each equation, as the problem has them,
    Formulas functions;                                  ///< and as a program computes them.
    Formulas unknowns;                                   ///< The species' leaves.
    Formulas masses, factors;                            ///< A = masses I - factors J, but see diagonal().
    std::vector<bool> floats;                            ///< Whether A leaves a constant in that species open.
    std::function<Formulas(const Formulas&)> product{};  ///< If set, A v in place of all that, as for a transpose.

    /// The mass of a row, or 1 if it is held.
    [[nodiscard]] Formula diagonal(std::size_t row) const {
        return masses[row].is(0) ? factors[row].number(1) - factors[row] : masses[row];
    }
    [[nodiscard]] Formulas times(const Formulas& vector) const;
};

/// An approximation to the inverse of a system.
struct Preconditioner {
    /// Where the plan has multigrid, that follows.
    std::function<Formulas(const Formulas&)> apply;
    Formulas capacities;     ///< The weight of a cell in the sum that each species conserves.
    bool conserves = false;  ///< Whether it keeps every sum that the equations keep.
    bool is_exact = false;   ///< Whether it is the inverse itself, at any state.
};

/// A system of stencils, all of at most second order. The inner part w of a term of fourth order, such as a chemical
/// potential, follows the species as one more unknown, with the equation 0 = its formula - w.
struct MixedSystem {
    LinearSystem system;
    Formulas capacities;   ///< By unknown; see Preconditioner.
    Formulas inner_parts;  ///< Those formulas.
};

/// Each gives `prepare` what depends on the state and the step.
Preconditioner plan_series_preconditioner(Planning& planning, const LinearSystem& system, ProgramBuilder& prepare);
Preconditioner plan_multigrid(Planning& planning, const MixedSystem& mixed, ProgramBuilder& prepare);

KrylovPlan plan_krylov(Planning& planning, const LinearSystem& system, const Preconditioner& preconditioner,
                       ProgramBuilder& prepare);

/// Over the grid, or over the cells of a shape.
inline Formula weighted_mean(Formula value, Formula weight) {
    return value.is(0) ? value : (weight * value).call(Op::total) / weight.call(Op::total);
}

inline Formula greatest_magnitude(Formula value) { return value.call(Op::abs).call(Op::greatest); }

/// Declares a scalar that the program sets.
ScalarId keep_scalar(Planning& planning, ProgramBuilder& program, Formula value);

}  // namespace dapple
