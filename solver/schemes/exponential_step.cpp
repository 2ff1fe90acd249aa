#include "solver/schemes/exponential_step.hpp"

#include <algorithm>
#include <memory>
#include <numbers>

#include "solver/plan/passes/graph_schedule.hpp"
#include "solver/plan/passes/mode_tables.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple {
namespace {

/// Whether the linear part leads from one species to another, in any number of steps.
Relation couplings(const Problem& problem, bool both_ways) {
    const std::size_t count = problem.species.size();
    Relation reaches(count, std::vector<bool>(count));
    for (std::size_t row = 0; row < count; ++row) {
        reaches[row][row] = true;
        for (const LinearTerm& term : problem.species[row].terms) {
            reaches[row][term.species] = true;
            if (both_ways) reaches[term.species][row] = true;
        }
    }
    return transitive_closure(std::move(reaches));
}

}  // namespace

Fields operator+(Fields a, const Fields& b) {
    for (std::size_t s = 0; s < a.size(); ++s) a[s] = a[s] + b[s];
    return a;
}

Fields operator-(Fields a, const Fields& b) {
    for (std::size_t s = 0; s < a.size(); ++s) a[s] = a[s] - b[s];
    return a;
}

ExponentialStep::ExponentialStep(Planning& planning, std::vector<Weight> weights)
    : planning_(planning),
      problem_(planning.problem),
      weights_(std::move(weights)),
      builder_(planning),
      held_in_(problem_.species.size(), at_points),
      start_(builder_.state(0)) {
    const Relation reaches = couplings(problem_, false), shares_block = couplings(problem_, true);
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        std::vector<std::size_t> members;
        for (std::size_t other = 0; other < problem_.species.size(); ++other) {
            if (shares_block[s][other]) members.push_back(other);
        }
        if (members.front() == s) add_block(std::move(members), reaches);
    }
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        state_.push_back(builder_.convert(start_.points[s], at_points, held_in_[s]));
        if (held_in_[s] != at_points) start_.modes[s] = state_[s];
    }
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        noise_.push_back(builder_.evaluate(start_, noise_rate(planning, problem_.species[s]).id, held_in_[s]));
    }
}

void ExponentialStep::add_block(std::vector<std::size_t> species, const Relation& reaches) {
    Block& block = blocks_.emplace_back(Block{std::move(species), {}, {}, {}});
    bool needs_modes = false;
    std::vector<AxisSet> parts;
    for (std::size_t row = 0; row < block.species.size(); ++row) {
        const Species& own = problem_.species[block.species[row]];
        needs_modes = needs_modes || own.drops_nyquist != std::array<bool, 3>{} ||
                      (problem_.dealias < 1 && !planning_.formula(own.remainder).is(0));
        for (const LinearTerm& term : own.terms) {
            needs_modes = needs_modes || term.multiplier != Multiplier{};
            for (const AxisSet part : odd_parts(problem_.graph, problem_.grid, term.multiplier)) parts.push_back(part);
        }
        for (std::size_t column = 0; column < block.species.size(); ++column) {
            if (reaches[block.species[row]][block.species[column]]) block.entries.emplace_back(row, column);
        }
    }
    const BlockWeights weights{block.species, block.entries, weights_};
    const Bases bases = problem_.species[block.species[0]].bases();
    if (needs_modes) {
        block.tables = add_mode_tables(planning_, {bases, closure(parts), weights});
        for (const std::size_t s : block.species) held_in_[s] = bases;
        return;
    }
    while (block.uniform_weights.size() < weights_.size() * block.entries.size())
        block.uniform_weights.push_back(planning_.plan.graph.variable());
    planning_.plan.uniform_weights.push_back({weights, block.uniform_weights});
}

std::function<Fields(const Fields&)> ExponentialStep::weight(std::size_t number) {
    return [this, number](const Fields& fields) {
        Plan& plan = planning_.plan;
        Fields product;
        product.assign(fields.size(), zero(plan.graph));
        for (const Block& block : blocks_) {
            std::size_t function = number * block.entries.size();
            for (const auto& [row, column] : block.entries) {
                const Formula field = fields[block.species[column]];
                Formula& sum = product[block.species[row]];
                sum = sum + (block.tables ? multiply_modes(plan.mode_tables[*block.tables], function, field)
                                          : planning_.formula(block.uniform_weights[function]) * field);
                ++function;
            }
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

Fields ExponentialStep::explicit_terms(const Fields& fields, StageTime time) {
    GraphBuilder::Stage later = builder_.state(static_cast<std::uint32_t>(time));
    for (std::size_t s = 0; s < fields.size(); ++s) {
        later.points[s] = builder_.convert(fields[s], held_in_[s], at_points);
        if (held_in_[s] != at_points) later.modes[s] = fields[s];
    }
    GraphBuilder::Stage& stage = time == StageTime::start ? start_ : later;
    Fields terms;
    for (std::size_t s = 0; s < fields.size(); ++s) {
        terms.push_back(dealiased(builder_.evaluate(stage, problem_.species[s].remainder, held_in_[s]), held_in_[s]));
    }
    return terms + noise_;
}

void ExponentialStep::finish(const Fields& change) {
    std::vector<GraphResult> results;
    for (std::size_t s = 0; s < change.size(); ++s) {
        const Formula next = start_.points[s] + builder_.convert(change[s], held_in_[s], at_points);
        results.push_back({cut_off(next, problem_.species[s]).id, s});
    }
    plan_stepping_scalars(planning_, values_of(results));
    planning_.plan.cycle = {plan_stepping_graph(planning_, results)};
}

}  // namespace dapple
