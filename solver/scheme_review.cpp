// How a Simulation moves between the schemes of automatic steps.
#include <fmt/format.h>
#include <utility>
#include "solver/codegen/programs.hpp"

#include "solver/model/equations/solved_species.hpp"
#include "solver/plan/device_profile.hpp"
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

// The devices may have room for one scheme and not for another. And where the linear part couples many species, a step
// reads a matrix of weights for each mode, which the host must compute for each length of step.
bool Simulation::plan_scheme(Scheme scheme, const std::function<void(const Problem&, const Plan&)>& use) const try {
    EarlierNumerics wanted = EarlierNumerics::exactly(problem_.numerics);
    wanted.numerics.scheme = scheme, wanted.keeps_split = false;
    const Problem problem = problem_under(wanted);
    const Plan plan = place_again(problem, placement_).plan;
    const auto is_large = [](const ModeTables& tables) { return tables.block_size() > DeviceProfile::largest_block; };
    if (scheme != problem.numerics.open_schemes.front() && std::ranges::any_of(plan.mode_tables, is_large))
        return false;
    use(problem, plan);
    return true;
} catch (const InputError&) {
    return false;
} catch (const DeviceError&) {
    return false;
}

// Where the driver lacked this scheme's kernels it lacks the others' too, and idle cores can build those meanwhile.
void Simulation::build_other_schemes() {
    const std::shared_ptr<Connection>& connection = placement_.assignments[0].connection;
    if (!connection || !connection->builders || std::exchange(connection->has_built_ahead, true)) return;
    for (const Scheme scheme : problem_.numerics.open_schemes) {
        if (scheme == problem_.numerics.scheme) continue;
        plan_scheme(scheme, [&](const Problem& problem, const Plan& plan) {
            connection->builders->add(kernel_sources(problem, plan, false), false);
        });
    }
}

void Simulation::finish_building(const std::function<bool()>& is_called_off) {
    const std::shared_ptr<Connection>& connection = placement_.assignments[0].connection;
    if (connection && connection->builders) connection->builders->wait(is_called_off);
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
    SchemeCosts::Candidate& candidate = costs.of(change->scheme);
    if (!must_leave && candidate.rate == 0 && !plan_scheme(change->scheme, [](const Problem&, const Plan&) {}))
        return candidate.rule_out();
    wanted.numerics.scheme = change->scheme;
    wanted.numerics.scheme_reason = change->reason;
    wanted.keeps_split = false;
}

}  // namespace dapple
