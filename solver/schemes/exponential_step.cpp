#include "solver/schemes/exponential_step.hpp"

#include <algorithm>
#include "solver/model/accuracy.hpp"
#include "solver/plan/passes/mode_tables.hpp"
#include "solver/plan/passes/program_builder.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/plan/passes/stored_coefficients.hpp"
#include "solver/schemes/reaction.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple {
namespace {

/// Each species' linear terms, with a stabiliser's.
std::vector<std::vector<LinearTerm>> plan_linear_terms(Planning& planning) {
    std::vector<std::vector<LinearTerm>> terms;
    for (const Species& species : planning.problem.species) {
        const std::size_t s = terms.size();
        terms.push_back(species.terms);
        if (!species.stabilised) continue;
        const auto [entry, is_new] = planning.plan.stabilisers.try_emplace(s);
        if (is_new) entry->second = planning.plan.graph.variable();
        const Formula strength = planning.formula(entry->second);
        const std::size_t laplacians = species.stabilised->laplacians;
        terms[s].push_back({(laplacians % 2 == 0 ? -strength : strength).id, s, {{}, laplacians, {}}});
    }
    return terms;
}

}  // namespace

ExponentialStep::ExponentialStep(Planning& planning, const Formulas& start, const std::vector<Weight>& weights)
    : planning_(planning),
      problem_(planning.problem),
      builder_(planning),
      linear_(planning, plan_linear_terms(planning)),
      explicit_(transport_terms(planning)),
      start_(builder_.state(0)) {
    start_.points = start;
    explicit_.resize(start.size(), planning.plan.graph.number(0));
    for (const LinearPart::Block& block : linear_.blocks()) weights_.push_back(linear_.plan_weights(block, weights));
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        state_.push_back(builder_.convert(start_.points[s], at_points, linear_.held_in(s)));
        if (linear_.held_in(s) != at_points) start_.modes[s] = state_[s];
    }
    noise_ = plan_noise(planning, builder_, start_, linear_, true);
}

std::function<Formulas(const Formulas&)> ExponentialStep::weight(std::size_t number) {
    return [this, number](const Formulas& fields) {
        Formulas product = linear_.zeros();
        for (const LinearPart::PlannedWeights& block : weights_) {
            const bool is_still = problem_.numerics.splits_reaction && terms_in(block.weights).empty() && !block.tables;
            if (!is_still || block.weights.weights[number].expm1 == 0)
                linear_.add_product(block, number, fields, product);
        }
        return product;
    };
}

Formula ExponentialStep::dealiased(Formula coefficients, const Bases& bases) {
    if (problem_.dealias == 1 || coefficients.is(0)) return coefficients;
    const auto [mask, is_new] = masks_.try_emplace(bases);
    if (is_new) mask->second = add_mode_tables(planning_, {bases, {0}, DealiasMask{}});
    return multiply_modes(planning_.plan.mode_tables[mask->second], 0, coefficients);
}

Formulas ExponentialStep::explicit_terms(const Formulas& fields, StageTime time) {
    GraphBuilder::Stage later =
        builder_.state(static_cast<std::uint32_t>(time) * static_cast<std::uint32_t>(problem_.numerics.substeps));
    for (std::size_t s = 0; s < fields.size(); ++s) {
        later.points[s] = builder_.convert(fields[s], linear_.held_in(s), at_points);
        if (linear_.held_in(s) != at_points) later.modes[s] = fields[s];
    }
    GraphBuilder::Stage& stage = time == StageTime::start ? start_ : later;
    Formulas terms;
    for (std::size_t s = 0; s < fields.size(); ++s) {
        const Bases& bases = linear_.held_in(s);
        terms.push_back(dealiased(builder_.evaluate(stage, explicit_[s], bases), bases));
        if (const auto& diffusion = problem_.species[s].stabilised) {
            const Formula added = planning_.formula(planning_.plan.stabilisers.at(s)) *
                                  builder_.multiply({{}, diffusion->laplacians, {}}, bases, fields[s]);
            terms[s] = diffusion->laplacians % 2 == 0 ? terms[s] + added : terms[s] - added;
        }
    }
    return terms + noise_.forcing;
}

StepResult ExponentialStep::finish(const Formulas& change, const Formulas& last_stage) {
    StepResult result{{start_.points.begin(), start_.points.end()}, {}};
    for (std::size_t s = 0; s < problem_.own_species().size(); ++s) {
        Formula& next = result.state[s];
        next = next + builder_.convert(change[s] + noise_.increment[s], linear_.held_in(s), at_points);
        if (accuracy_of(problem_).is_embedded())
            result.errors.push_back(next - builder_.convert(last_stage[s], linear_.held_in(s), at_points));
    }
    return result;
}

void plan_exponential(Planning& planning) {
    const Problem& problem = planning.problem;
    const Formulas species = planning.species();
    StepResult result = (problem.numerics.scheme == Scheme::etdrk2 ? etdrk2_step : etdrk4_step)(planning, species);
    result = {with_stored_coefficients(planning, result.state), with_stored_coefficients(planning, result.errors)};
    const bool splits = problem.numerics.splits_reaction;
    ProgramBuilder program(planning);
    for (std::size_t s = 0; s < problem.own_species().size(); ++s) {
        if (!splits) program.set(species[s], cut_off(result.state[s], problem.species[s]));
        if (splits && result.state[s].id != species[s].id) program.set(species[s], result.state[s]);
    }
    if (!result.errors.empty()) keep_greatest_errors(planning, program, result.errors);
    std::vector<NodeId> roots = program.formulas();
    if (splits) std::ranges::copy(plan_reaction(planning), std::back_inserter(roots));
    plan_stepping_scalars(planning, roots);
    std::vector<Launch> launches = launches_of(planning.plan, program.plan_in_step());
    if (splits) launches.insert(launches.begin(), {plan_reaction_pass(planning), Role::joins});
    planning.plan.cycle = {launches};
}

}  // namespace dapple
