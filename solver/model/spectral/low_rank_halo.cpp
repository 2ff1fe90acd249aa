#include "solver/model/spectral/low_rank_halo.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "solver/model/spectral/taper.hpp"

namespace dapple {
namespace {

using HaloWeights = std::vector<double>;

double total_weight(const HaloWeights& weights) {
    return std::accumulate(weights.begin(), weights.end(), 0.0, [](double sum, double w) { return sum + std::abs(w); });
}

void remove_part_along(const HaloWeights& unit, HaloWeights& weights) {
    const double part = std::inner_product(unit.begin(), unit.end(), weights.begin(), 0.0);
    for (std::size_t j = 0; j < unit.size(); ++j) weights[j] -= part * unit[j];
}

HaloWeights normalised(HaloWeights weights) {
    const double length =
        std::accumulate(weights.begin(), weights.end(), 0.0, [](double sum, double w) { return std::hypot(sum, w); });
    for (double& weight : weights) weight /= length;
    return weights;
}

/// Two steps of the power method, since the singular values fall fast.
HaloWeights main_direction(const std::vector<HaloWeights>& rows, HaloWeights guess) {
    const double scale = total_weight(guess);  // against underflow
    for (int step = 0; step < 2; ++step) {
        const HaloWeights unit = normalised(guess);
        std::ranges::fill(guess, 0);
        for (const HaloWeights& row : rows) {
            const double part = std::inner_product(unit.begin(), unit.end(), row.begin(), 0.0) / scale;
            for (std::size_t j = 0; j < row.size(); ++j) guess[j] += part * row[j];
        }
    }
    return guess;
}

/// Gram and Schmidt's method, from the sum of the rows on, and then always along the main direction of what is missed.
std::vector<HaloWeights> span_rows(const std::vector<double>& stencil, double tolerance, std::size_t most_vectors) {
    const std::size_t reach = stencil.size() - 1;
    std::vector<HaloWeights> missed(reach, HaloWeights(reach - 1)), basis;
    HaloWeights next(reach - 1);
    for (std::size_t i = 0; i < reach; ++i) {
        for (std::size_t j = 0; i + j + 2 <= reach; ++j) next[j] += missed[i][j] = stencil[i + j + 2];
    }
    while (total_weight(next) > (basis.empty() ? 0 : tolerance) && basis.size() < most_vectors) {
        if (!basis.empty()) next = main_direction(missed, next);
        for (const HaloWeights& unit : basis) remove_part_along(unit, next);  // again, for what rounding left
        basis.push_back(normalised(next));
        for (HaloWeights& row : missed) remove_part_along(basis.back(), row);
        next = *std::ranges::max_element(missed, {}, total_weight);
    }
    return basis;
}

}  // namespace

std::optional<LowRankHalo> compress_halo(const Taper& taper, Precision precision, std::size_t planes) {
    constexpr std::size_t most_in_registers = 24;
    const double epsilon = precision == Precision::float32 ? double{std::numeric_limits<float>::epsilon()}
                                                           : std::numeric_limits<double>::epsilon();

    const std::size_t most_planes = planes > 0 ? planes : std::min(taper.reach() / 2, most_in_registers);
    if (most_planes < 2) return std::nullopt;

    std::vector<std::vector<HaloWeights>> bases;
    LowRankHalo compressed{std::max<std::size_t>(planes, 2), {}};
    for (std::size_t s = 0; s < taper.species_count(); ++s) {
        const double tolerance = 8 * epsilon * std::min(1.0, std::abs(taper.spread(s)));
        bases.push_back(span_rows(taper.stencil(s), tolerance, planes > 0 ? planes - 1 : most_planes));
        compressed.planes = std::max(compressed.planes, 1 + bases.back().size());
        if (compressed.planes > most_planes) return std::nullopt;
    }
    for (std::vector<HaloWeights>& basis : bases) {
        basis.resize(compressed.planes - 1, HaloWeights(taper.reach() - 1));
        for (std::size_t j = 0; j + 1 < taper.reach(); ++j) {
            for (const HaloWeights& unit : basis) compressed.basis.push_back(unit[j]);
        }
    }
    return compressed;
}

}  // namespace dapple
