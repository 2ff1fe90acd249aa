#include "solver/coefficients/mode_tabulator.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>
#include "solver/coefficients/phi.hpp"

namespace dapple {
namespace {

bool is_dealiased(const Problem& problem, const Mode& mode, std::size_t axis) {
    return std::abs(mode.k.at(axis)) * problem.grid.spacing(axis) / std::numbers::pi > problem.dealias + 1e-12;
}

}  // namespace

std::size_t mode_in_table(const Decomposition& decomposition, const Box& box, std::size_t axis, std::size_t place) {
    const std::size_t count = decomposition.grid.points.at(axis);
    if (axis != 0 || place != 0 || !decomposition.pairs_modes) place = std::min(box.first.at(axis) + place, count - 1);
    return decomposition.grid.has_walls(axis) ? place : std::min(place, count - place);
}

bool is_dropped(const Problem& problem, const Mode& mode, std::size_t axis) {
    return mode.is_nyquist.at(axis) || is_dealiased(problem, mode, axis);
}

ModeTabulator::ModeTabulator(const Problem& problem, const Decomposition& decomposition, const ModeTables& tables,
                             const Box& box, Symbols symbols, double dt)
    : problem_(problem),
      decomposition_(decomposition),
      tables_(tables),
      box_(box),
      symbols_(std::move(symbols)),
      dt_(dt),
      functions_(tables.function_count()) {}

bool ModeTabulator::varies_along(std::size_t axis) const {
    const auto* block = std::get_if<BlockWeights>(&tables_.functions);
    return block == nullptr || block->mixes_noise() ||
           std::ranges::any_of(block->species,
                               [&](std::size_t s) { return problem_.species[s].drops_nyquist.at(axis); }) ||
           std::ranges::any_of(terms_in(*block), [&](const LinearTerm& term) {
               const auto& [orders, laplacians, filters] = term.multiplier;
               return orders.at(axis) > 0 || laplacians > 0 || !filters.empty();
           });
}

// Entries lie as [z][x][y]. Those of a drift repeat along the other axes.
void ModeTabulator::fill(std::size_t first, std::size_t count, std::span<double> values, std::size_t stride) {
    const bool repeats_along_x = !varies_along(0), repeats_along_y = !varies_along(1);
    const std::size_t row = box_.extent[1], tables = tables_.count();
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t entry = first + i;
        const std::size_t back = repeats_along_y && entry % row > 0                    ? 1
                                 : repeats_along_x && entry / row % box_.extent[0] > 0 ? row
                                                                                       : count;
        if (back > i) add_entry(entry, values.subspan(i), stride);
        for (std::size_t table = 0; back <= i && table < tables; ++table)
            values[table * stride + i] = values[table * stride + i - back];
    }
}

void ModeTabulator::add_entry(std::size_t entry, std::span<double> values, std::size_t stride) {
    constexpr std::array<Complex, 4> powers_of_minus_i{{{1, 0}, {0, -1}, {-1, 0}, {0, 1}}};
    const AxisSet odd_axes = std::accumulate(tables_.parts.begin(), tables_.parts.end(), 0U, std::bit_or{});
    const double share = 1.0 / (1U << std::popcount(odd_axes));
    const Index3& extent = box_.extent;
    for (AxisSet negated = 0; negated <= odd_axes; ++negated) {
        if ((negated & ~odd_axes) != 0) continue;
        Index3 index{entry / extent[1] % extent[0], entry % extent[1], entry / extent[1] / extent[0]};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::size_t count = problem_.grid.points.at(axis),
                              k = mode_in_table(decomposition_, box_, axis, index.at(axis));
            index.at(axis) = (negated >> axis & 1U) != 0 ? (count - k) % count : k;
        }
        const Mode mode(problem_.grid, tables_.bases, index);
        std::visit([&](const auto& kind) { evaluate(kind, mode); }, tables_.functions);
        std::size_t table = 0;
        for (const Complex value : functions_) {
            for (const AxisSet part : tables_.parts) {
                const auto power = static_cast<unsigned>(std::popcount(part) + 2 * std::popcount(part & negated));
                values[table++ * stride] += share * (value * powers_of_minus_i.at(power % 4)).real();
            }
        }
    }
}

void ModeTabulator::evaluate(const DealiasMask& /*mask*/, const Mode& mode) {
    functions_[0] =
        is_dealiased(problem_, mode, 0) || is_dealiased(problem_, mode, 1) || is_dealiased(problem_, mode, 2) ? 0 : 1;
}

void ModeTabulator::evaluate(const BlockWeights& block, const Mode& mode) {
    const std::size_t size = block.species.size();
    linear_.assign(size * size, 0);
    for (std::size_t row = 0; row < size; ++row) {
        for (const LinearTerm& term : block.terms[row]) {
            const auto column =
                static_cast<std::size_t>(std::ranges::find(block.species, term.species) - block.species.begin());
            linear_[row * size + column] += symbols_(term, mode);
        }
    }
    const std::vector<Complex>& matrices =
        block.mixes_noise() ? noise_weights(block, mode) : weights_of_linear(block.weights);
    for (std::size_t entry = 0; entry < block.entries.size(); ++entry) {
        const auto [row, column] = block.entries[entry];
        bool drops = false;
        for (std::size_t axis = 0; axis < 3; ++axis)
            drops = drops ||
                    (problem_.species[block.species[row]].drops_nyquist.at(axis) && is_dropped(problem_, mode, axis));
        for (std::size_t w = 0; w < block.weights.size(); ++w)
            functions_[w * block.entries.size() + entry] = !drops          ? matrices[(w * size + row) * size + column]
                                                           : row == column ? -block.weights[w].expm1
                                                                           : 0;
    }
}

const std::vector<std::complex<double>>& ModeTabulator::noise_weights(const BlockWeights& block, const Mode& mode) {
    double square = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) square += mode.is_nyquist.at(axis) ? 0 : std::pow(mode.k.at(axis), 2);
    std::vector<double> densities;
    for (const std::size_t s : block.species) {
        const Species& own = problem_.species[s];
        densities.push_back(std::pow(symbols_.value(own.noise), 2) +
                            square * std::pow(symbols_.value(own.conserved_noise), 2));
    }
    return scalars_ = noise_factor(linear_, densities, dt_);
}

/// Large matrices are dear, and many modes share a |k|.
const std::vector<std::complex<double>>& ModeTabulator::weights_of_linear(const std::vector<Weight>& weights) {
    constexpr std::size_t most_remembered_values = std::size_t{1} << 19, largest_cheap = 4;
    std::vector<Complex>* matrices = &scalars_;
    if (linear_.size() > largest_cheap) {
        if (known_.size() * linear_.size() * weights.size() > most_remembered_values) known_.clear();
        matrices =
            &known_[std::string(reinterpret_cast<const char*>(linear_.data()), linear_.size() * sizeof(Complex))];
        if (!matrices->empty()) return *matrices;
    }
    matrices->resize(weights.size() * linear_.size());
    compute_weights(linear_, dt_, weights, *matrices);
    return *matrices;
}

}  // namespace dapple
