#include "solver/solving/krylov.hpp"

#include <algorithm>
#include <cmath>

namespace dapple {

void KrylovSolver::apply(ProgramId program, const std::vector<Field>& fields) {
    engine_.apply(program, {time_, plan_.programs[program].bind(fields, numbers_)});
}

void KrylovSolver::precondition(ProgramId program, std::vector<Field> fields) {
    const Field result = fields.back();
    if (plan_.multigrid) fields.back() = own_.weighted;
    apply(program, fields);
    if (plan_.multigrid) engine_.apply_multigrid(own_.weighted, result);
    if (own_.centre) apply(*own_.centre, {result});
}

void KrylovSolver::prepare(double time, double step, double least_share) {
    time_ = time;
    gain_ = INFINITY;
    numbers_ = {step, least_share};
    apply(own_.prepare, {});
    if (plan_.multigrid) engine_.assemble_multigrid();
}

void KrylovSolver::start(Field solution) {
    precondition(own_.precondition, {own_.residual});
    apply(own_.start, {solution_ = solution});
    scalars_ = engine_.scalars();
}

KrylovSolver::Outcome KrylovSolver::outcome() const {
    Outcome found;
    for (std::size_t i = 0; i < own_.errors.size(); ++i) {
        const double error =
            std::isfinite(scalars_[own_.errors[i]] + estimate(i)) ? scalars_[own_.errors[i]] : INFINITY;
        if (error > found.error) found = {error, i};
    }
    return found;
}

// A poor preconditioner understates the error of smooth fields, so even a small residual must fall by a part. Reading
// the error keeps the device waiting, so that is left until it could be small enough, if it fell fast.
KrylovSolver::Outcome KrylovSolver::iterate(double tolerance, int most_products) {
    constexpr double least_gain = 0.1, beyond_doubt = 1e-3, speed_up = 1.5, most_unread = 8;
    Outcome found = outcome();
    const double first = found.error, goal = std::clamp(least_gain * first, beyond_doubt * tolerance, tolerance);
    for (int product = 0; found.error > 0 && found.error < INFINITY && product < most_products;) {
        if (product > 0) gain_ = std::log(first / found.error) / product;
        const double unread = gain_ > 0 ? std::log(found.error / goal) / (speed_up * gain_) : most_unread;
        const int end = product + static_cast<int>(std::clamp(std::ceil(unread), 1.0, most_unread));
        for (; product < end; ++product, ++products_) {
            const bool is_first_half = product % 2 == 0;
            precondition(own_.multiply, is_first_half ? std::vector{own_.search, own_.of_search}
                                                      : std::vector{own_.residual, own_.of_residual});
            apply(is_first_half ? own_.first_half : own_.second_half, {solution_});
        }
        apply(own_.measure, {});
        scalars_ = engine_.scalars();
        if ((found = outcome()).error <= goal) break;
    }
    found.has_converged = found.error <= tolerance;
    if (found.has_converged && own_.conserve && numbers_[0] > 0) apply(*own_.conserve, {solution_});
    return found;
}

}  // namespace dapple
