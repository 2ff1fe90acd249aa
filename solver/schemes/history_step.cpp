#include "solver/schemes/history_step.hpp"

#include <algorithm>
#include "solver/model/histories.hpp"
#include "solver/model/membranes/locations.hpp"
#include "solver/schemes/noise.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {

bool reaction_updates_histories(const Problem& problem) {
    return problem.numerics.splits_reaction && !problem.has_locations() &&
           (problem.numerics.scheme != Scheme::strang || has_pointwise_noise(problem)) &&
           std::ranges::none_of(problem.histories,
                                [&](const History& own) { return problem.graph[own.argument].has_derivative(); });
}

HistoryStep::HistoryStep(Planning& planning) : planning_(planning), program_(planning) {
    const Problem& problem = planning.problem;
    if (reaction_updates_histories(problem)) return;
    Formulas targets;
    std::vector<NodeId> formulas;
    for (const auto& [species, formula] : update_histories(problem, planning.formula(planning.plan.dt))) {
        targets.push_back(planning.formula(problem.species[species].value));
        formulas.push_back(located(problem, planning.formula(formula), problem.species[species].location, 0).id);
    }
    // The closing half step starts in the middle of the step.
    program_.set(targets, at_row(planning, discretisation_of(problem).discretise(planning, formulas).ids(),
                                 static_cast<std::uint32_t>(2 * problem.numerics.substeps)));
    planning.closing_formulas = program_.formulas();
}

void HistoryStep::add_to_cycle() {
    close_steps_with(planning_.plan, launches_of(planning_.plan, program_.plan_in_step()));
}

}  // namespace dapple
