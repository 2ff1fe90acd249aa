// How a Simulation moves between explicit and implicit steps.
#include <fmt/format.h>
#include "solver/model/equations/solved_species.hpp"
#include "solver/simulation.hpp"

namespace dapple {

void Simulation::skip_transient() {
    problem_.skips_transient =
        problem_.seeks_steady_state && problem_.events.empty() && problem_.histories.empty() && only_relaxes(problem_);
}

bool Simulation::is_invaded() {
    if (!method_judge_) method_judge_.emplace(problem_);
    return method_judge_->needs_watching() &&
           method_judge_->find_invasion(sample_state(method_judge_->problem()), false);
}

// A solve leaves a trace of its error everywhere, and that would grow ahead of an invasion. It would end in the same
// steady state, though.
void Simulation::review_scheme(Occasion occasion, Review& review, EarlierNumerics& wanted) {
    const Numerics& now = problem_.numerics;
    if (now.is_implicit() && !now.is_scheme_open && !problem_.seeks_steady_state && occasion != Occasion::routine &&
        is_invaded())
        throw Impasse(
            fmt::format("a species invades a state in which the errors of implicit steps would grow, and the scheme is "
                        "implicit, since {}. Give it a cutoff, such as 1e-6",
                        now.scheme_reason));
    if (!now.is_scheme_open || !wanted.numerics.has_plan_of(now)) return;
    SchemeCosts& costs = integrator_.costs();
    std::optional<std::string> reason = costs.verdict(problem_, integrator_.steps_taken());
    review.wait = std::min(review.wait, costs.wait(now.is_implicit()));
    if (now.is_implicit() && occasion != Occasion::routine && is_invaded()) reason = "a species invades";
    if (!reason || (!now.is_implicit() && is_invaded())) return;
    wanted.numerics.scheme = now.is_implicit() ? Scheme::rkl2 : Scheme::implicit;
    wanted.numerics.scheme_reason = *reason;
    wanted.keeps_scheme = !now.is_implicit();
    wanted.keeps_split = false;
}

}  // namespace dapple
