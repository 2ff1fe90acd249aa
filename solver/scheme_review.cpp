// How a Simulation moves between the schemes of automatic steps.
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

// The devices may have room for one scheme and not for another.
bool Simulation::can_take(const EarlierNumerics& wanted) const {
    try {
        static_cast<void>(place_again(problem_under(wanted), placement_));
        return true;
    } catch (const InputError&) {
        return false;
    } catch (const DeviceError&) {
        return false;
    }
}

// A solve leaves a trace of its error everywhere, and that would grow ahead of an invasion. It would end in the same
// steady state, though.
void Simulation::review_scheme(Occasion occasion, Review& review, EarlierNumerics& wanted) {
    const Numerics& now = problem_.numerics;
    const bool is_open = now.open_schemes.size() > 1;
    const bool must_leave =
        now.is_implicit() && !problem_.seeks_steady_state && occasion != Occasion::routine && is_invaded();
    if (must_leave && !is_open)
        throw Impasse(
            fmt::format("a species invades a state in which the errors of implicit steps would grow, and the scheme is "
                        "implicit, since {}. Give it a cutoff, such as 1e-6",
                        now.scheme_reason));
    SchemeCosts& costs = integrator_.costs();
    if (wanted.numerics.method != now.method) costs = {};
    if (!is_open || !wanted.numerics.has_plan_of(now)) return;
    std::optional<SchemeCosts::Change> change = costs.verdict(problem_);
    review.wait = std::min(review.wait, costs.wait(now.is_implicit()));
    if (must_leave) change = {now.open_schemes.front(), "a species invades"};
    if (!change || (change->scheme == Scheme::implicit && is_invaded())) return;
    costs.count = {};
    EarlierNumerics next = wanted;
    next.numerics.scheme = change->scheme;
    next.numerics.scheme_reason = change->reason;
    next.keeps_split = false;
    if (must_leave || costs.of(change->scheme).rate > 0 || can_take(next)) {
        wanted = std::move(next);
    } else {
        costs.of(change->scheme).rule_out();
    }
}

}  // namespace dapple
