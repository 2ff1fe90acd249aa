#include "solver/schemes/linear_part.hpp"

#include "solver/plan/passes/mode_tables.hpp"

namespace dapple {
namespace {

/// Whether the terms lead from one species to another, in any number of steps.
Relation couplings(const std::vector<std::vector<LinearTerm>>& terms, bool both_ways) {
    Relation reaches(terms.size(), std::vector<bool>(terms.size()));
    for (std::size_t row = 0; row < terms.size(); ++row) {
        reaches[row][row] = true;
        for (const LinearTerm& term : terms[row]) {
            reaches[row][term.species] = true;
            if (both_ways) reaches[term.species][row] = true;
        }
    }
    return transitive_closure(std::move(reaches));
}

}  // namespace

LinearPart::LinearPart(Planning& planning, const std::vector<std::vector<LinearTerm>>& terms)
    : planning_(planning), held_in_(terms.size(), at_points) {
    const Relation reaches = couplings(terms, false), shares_block = couplings(terms, true);
    for (std::size_t s = 0; s < terms.size(); ++s) {
        std::vector<std::size_t> members;
        for (std::size_t other = 0; other < terms.size(); ++other) {
            if (shares_block[s][other]) members.push_back(other);
        }
        if (members.front() == s) add_block(members, terms, reaches);
    }
}

void LinearPart::add_block(const std::vector<std::size_t>& species, const std::vector<std::vector<LinearTerm>>& terms,
                           const Relation& reaches) {
    const Problem& problem = planning_.problem;
    Block& block = blocks_.emplace_back();
    block.weights.species = species;
    for (std::size_t row = 0; row < species.size(); ++row) {
        const Species& own = problem.species[species[row]];
        const bool is_dealiased =
            problem.dealias < 1 && (problem.numerics.splits_reaction ? problem.graph[own.remainder].has_derivative()
                                                                     : !problem.graph[own.remainder].is_number(0));
        block.needs_modes = block.needs_modes || own.drops_nyquist != std::array<bool, 3>{} || is_dealiased ||
                            !problem.graph[own.conserved_noise].is_number(0);
        for (const LinearTerm& term : block.weights.terms.emplace_back(terms[species[row]])) {
            block.needs_modes = block.needs_modes || term.multiplier != Multiplier{};
            for (const AxisSet part : odd_parts(problem.graph, problem.grid, term.multiplier))
                block.parts.push_back(part);
        }
        for (std::size_t column = 0; column < species.size(); ++column) {
            if (reaches[species[row]][species[column]]) block.weights.entries.emplace_back(row, column);
        }
    }
    for (const std::size_t s : species)
        held_in_[s] = block.needs_modes ? problem.species[species[0]].bases() : at_points;
}

Formulas LinearPart::zeros() const {
    Formulas fields;
    fields.assign(held_in_.size(), zero(planning_.plan.graph));
    return fields;
}

LinearPart::PlannedWeights LinearPart::plan_weights(Block block, std::vector<Weight> weights) {
    block.weights.weights = std::move(weights);
    PlannedWeights planned{block.weights, {}, {}};
    if (block.needs_modes) {
        planned.tables =
            add_mode_tables(planning_, {held_in_[block.weights.species[0]], closure(block.parts), block.weights});
        return planned;
    }
    while (planned.variables.size() < block.weights.weights.size() * block.weights.entries.size())
        planned.variables.push_back(planning_.plan.graph.variable());
    planning_.plan.uniform_weights.push_back({block.weights, planned.variables});
    return planned;
}

void LinearPart::add_product(const PlannedWeights& planned, std::size_t weight, const Formulas& fields,
                             Formulas& sum) const {
    const BlockWeights& block = planned.weights;
    std::size_t function = weight * block.entries.size();
    for (const auto& [row, column] : block.entries) {
        const Formula field = fields[block.species[column]];
        Formula& own = sum[block.species[row]];
        own = own + (planned.tables ? multiply_modes(planning_.plan.mode_tables[*planned.tables], function, field)
                                    : planning_.formula(planned.variables[function]) * field);
        ++function;
    }
}

}  // namespace dapple
