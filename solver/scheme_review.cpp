// How a Simulation moves between explicit and implicit steps.
#include "solver/simulation.hpp"

namespace dapple {

// A solve leaves a trace of its error everywhere, so an invasion that a local method keeps clean stays explicit.
void Simulation::review_scheme(Review& review, EarlierNumerics& wanted) {
    const Numerics& now = problem_.numerics;
    if (!now.is_scheme_open || !wanted.numerics.has_plan_of(now)) return;
    SchemeCosts& costs = integrator_.costs();
    const std::optional<std::string> reason = costs.verdict(now.is_implicit());
    review.wait = std::min(review.wait, costs.wait(now.is_implicit()));
    if (!reason) return;
    if (!method_judge_) method_judge_.emplace(problem_);
    if (!now.is_implicit() && method_judge_->find_invasion(sample_state(method_judge_->problem()), false)) return;
    wanted.numerics.scheme = now.is_implicit() ? Scheme::rkl2 : Scheme::implicit;
    wanted.numerics.scheme_reason = *reason;
    wanted.keeps_scheme = !now.is_implicit();
    wanted.keeps_split = false;
}

}  // namespace dapple
