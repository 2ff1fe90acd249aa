#include "solver/analysis/conserved_sums.hpp"

#include <algorithm>
#include <cmath>

namespace dapple {
namespace {

using SumWeights = std::vector<double>;

/// What cancels to rounding becomes 0.
void add_multiple(SumWeights& sum, double factor, const SumWeights& other) {
    for (std::size_t s = 0; s < sum.size(); ++s) {
        const double term = factor * other[s];
        sum[s] = std::abs(sum[s] + term) <= 1e-10 * std::abs(term) ? 0 : sum[s] + term;
    }
}

/// Starts from each species by itself. Each reaction uses up the last sum that it changes, to mend the others.
void keep_under(const ChemicalReaction& reaction, const Graph& graph, std::vector<SumWeights>& sums) {
    const auto change_of = [&](const SumWeights& sum) {
        double change = 0, size = 0;
        for (const auto& [species, amount] : reaction.yields) {
            change += sum[species] * graph[amount].value;
            size += std::abs(sum[species] * graph[amount].value);
        }
        return std::abs(change) <= 1e-10 * size ? 0 : change;
    };
    const auto last =
        std::find_if(sums.rbegin(), sums.rend(), [&](const SumWeights& sum) { return change_of(sum) != 0; });
    if (last == sums.rend()) return;
    const SumWeights pivot = *last;
    sums.erase(std::prev(last.base()));
    for (SumWeights& sum : sums) {
        if (const double change = change_of(sum); change != 0) add_multiple(sum, -change / change_of(pivot), pivot);
    }
}

/// Adds sums with no negative weight to those that have one. Returns whether any weight was mended.
bool mend_signs(std::vector<SumWeights>& sums) {
    bool has_mended = false;
    for (SumWeights& sum : sums) {
        for (std::size_t s = 0; s < sum.size(); ++s) {
            if (sum[s] >= 0) continue;
            const auto positive = std::ranges::find_if(
                sums, [&](const SumWeights& other) { return other[s] > 0 && std::ranges::min(other) >= 0; });
            if (positive == sums.end()) continue;
            add_multiple(sum, -sum[s] / (*positive)[s], *positive);
            has_mended = true;
        }
    }
    return has_mended;
}

}  // namespace

std::vector<std::vector<double>> sums_kept_by_reactions(const Problem& problem) {
    std::vector<bool> reacts(problem.species.size());
    for (const ChemicalReaction& reaction : problem.reactions) {
        for (const Yield& own : reaction.yields) reacts[own.species] = true;
    }
    std::vector<SumWeights> sums;
    for (std::size_t s = 0; s < reacts.size(); ++s) {
        if (reacts[s]) sums.emplace_back(reacts.size())[s] = 1;
    }
    for (const ChemicalReaction& reaction : problem.reactions) keep_under(reaction, problem.graph, sums);
    while (mend_signs(sums)) {
    }
    for (SumWeights& sum : sums) {
        double least = INFINITY;
        for (const double weight : sum) least = weight == 0 ? least : std::min(least, std::abs(weight));
        for (double& weight : sum) weight /= least;
    }
    return sums;
}

}  // namespace dapple
