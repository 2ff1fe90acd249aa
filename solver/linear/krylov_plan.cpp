#include "solver/formula/elimination.hpp"
#include "solver/linear/linear_system.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/transposition.hpp"

namespace dapple {
namespace {

/// A method that has converged, or broken down, then stands still.
Formula quotient_or_zero(Formula a, Formula b) { return choose(b, a / b, a.number(0)); }

/// If w is conserved, w A is w itself. So once the residual of every rate sums to 0, w x has the sum that it must have,
/// however loosely the system was solved. A constant for each species brings that about.
ProgramId plan_conservation(Planning& planning, const LinearSystem& system, const Formulas& capacities, Field solution,
                            Field right_side, ProgramBuilder& prepare) {
    const Formula none = zero(planning.plan.graph);
    const Formulas x = planning.values(solution), residual = planning.values(right_side) - system.times(x);
    std::vector<std::size_t> moving;
    for (std::size_t i = 0; i < x.size(); ++i) {
        if (!system.masses[i].is(0)) moving.push_back(i);
    }
    std::vector<std::vector<Formula>> rows(moving.size());
    for (const std::size_t column : moving) {
        Formulas constant(x.size(), none);
        constant[column] = none.number(1);
        const Formulas response = system.times(constant);
        for (std::size_t i = 0; i < moving.size(); ++i) {
            const Formula mean = weighted_mean(response[moving[i]], capacities[moving[i]]);
            rows[i].push_back(mean.is(0) ? mean : planning.declare_scalar());
            if (!mean.is(0)) prepare.set(rows[i].back(), mean);
        }
    }
    for (std::size_t i = 0; i < moving.size(); ++i)
        rows[i].push_back(weighted_mean(residual[moving[i]], capacities[moving[i]]));
    ProgramBuilder program(planning, {solution});
    Formulas shifts;
    for (const Formula shift : solve_by_elimination(rows))
        program.set(shifts.emplace_back(planning.declare_scalar()), shift);
    program.then();
    for (std::size_t i = 0; i < moving.size(); ++i)
        program.set(x[moving[i]], where_it_lives(planning, planning.problem.species[system.species[moving[i]]],
                                                 x[moving[i]] + shifts[i], none));
    return program.plan();
}

}  // namespace

ScalarId keep_scalar(Planning& planning, ProgramBuilder& program, Formula value) {
    const Formula leaf = planning.declare_scalar();
    program.set(leaf, value);
    return planning.plan.graph[leaf.id].index;
}

Formulas LinearSystem::times(const Formulas& vector) const {
    if (product) return product(vector);
    Formulas rows = tangent(functions, unknowns, vector);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = diagonal(i) * vector[i] - factors[i] * rows[i];
    return rows;
}

// Van der Vorst (1992). P b is nearly x, so the residual is nearly the error, and has the units of the species. Each
// counts against a scale of its own: the greatest P b since `prepare`, and at least a small share of the state.
KrylovPlan plan_krylov(Planning& planning, const LinearSystem& system, const Preconditioner& preconditioner,
                       ProgramBuilder& prepare) {
    constexpr double share_of_range = 1e-2;
    const std::size_t count = system.species.size();
    const auto declared = [&] { return planning.declare_field(count); };
    KrylovPlan plan{declared(), declared(), declared(), declared(), declared(), {}};
    const Field solution = declared(), shadow_field = declared();
    if (planning.plan.multigrid) plan.weighted = declared();
    const Formulas x = planning.values(solution), r = planning.values(plan.residual), p = planning.values(plan.search),
                   v = planning.values(plan.of_search), t = planning.values(plan.of_residual),
                   shadow = planning.values(shadow_field);
    const Formula none = zero(planning.plan.graph);

    plan.precondition =
        ProgramBuilder(planning, {plan.residual}).set(r, preconditioner.apply(planning.values(plan.right_side))).plan();
    plan.multiply =
        ProgramBuilder(planning, {plan.search, plan.of_search}).set(v, preconditioner.apply(system.times(p))).plan();
    if ((planning.plan.multigrid || !preconditioner.conserves) && std::ranges::count(system.floats, true) > 0) {
        ProgramBuilder centre(planning, {plan.residual});
        for (std::size_t i = 0; i < count; ++i) {
            if (system.floats[i])
                centre.set(r[i], without_mean(planning, planning.problem.species[system.species[i]], r[i]));
        }
        plan.centre = centre.plan();
    }
    if (!preconditioner.conserves && std::ranges::any_of(system.masses, [](Formula mass) { return !mass.is(0); }))
        plan.conserve =
            plan_conservation(planning, system, preconditioner.capacities, solution, plan.right_side, prepare);

    ProgramBuilder start(planning, {solution}), first(planning, {solution}), second(planning, {solution}),
        measure(planning);
    Formulas scales, errors;
    for (std::size_t i = 0; i < count; ++i) {
        const Formula high = system.unknowns[i].call(Op::greatest), below = (-system.unknowns[i]).call(Op::greatest);
        const Formula size = high.call(Op::max, below), estimate = greatest_magnitude(r[i]);
        plan.sizes.push_back(keep_scalar(planning, prepare, size));
        prepare.set(scales.emplace_back(planning.declare_scalar()),
                    none.number(share_of_range) * (high + below) + planning.argument(1) * size);
        plan.estimates.push_back(keep_scalar(planning, start, estimate));
        start.set(scales[i], scales[i].call(Op::max, estimate));
        plan.errors.push_back(planning.plan.graph[errors.emplace_back(planning.declare_scalar()).id].index);
    }
    plan.prepare = prepare.plan();
    // A species that has died out may be denormal, and then has no reciprocal.
    const Formula least_scale = none.number(planning.problem.precision == Precision::float32 ? 0x1p-126 : 0x1p-1022);
    const auto scaled = [&](Formulas vector) {
        for (std::size_t i = 0; i < count; ++i)
            vector[i] = vector[i] * choose(scales[i].call(Op::less, least_scale), none, none.number(1) / scales[i]);
        return vector;
    };
    const auto inner = [&](const Formulas& a, const Formulas& b) { return dot(scaled(a), scaled(b)); };
    const auto set_errors = [&](ProgramBuilder& program) -> ProgramBuilder& {
        for (std::size_t i = 0; i < count; ++i) program.set(errors[i], greatest_magnitude(scaled(r)[i]));
        return program;
    };
    const Formula rho = planning.declare_scalar(), alpha = planning.declare_scalar(), omega = planning.declare_scalar(),
                  beta = planning.declare_scalar();

    start.then().set(x, Formulas(count, none)).set(shadow, r).set(p, r).set(rho, inner(r, r));
    plan.start = set_errors(start).plan();
    plan.measure = set_errors(measure).plan();

    first.set(alpha, quotient_or_zero(rho, inner(shadow, v))).then().set(x, x + alpha * p).set(r, r - alpha * v);
    plan.first_half = first.plan();

    const Formula damping = quotient_or_zero(inner(t, r), inner(t, t)),
                  next_rho = inner(shadow, r) - damping * inner(shadow, t);
    second.set(omega, damping)
        .set(rho, next_rho)
        .set(beta, quotient_or_zero(next_rho, rho) * quotient_or_zero(alpha, damping))
        .then();
    second.set(x, x + omega * r).set(p, r - omega * t + beta * (p - omega * v)).set(r, r - omega * t);
    plan.second_half = second.plan();
    return plan;
}

}  // namespace dapple
