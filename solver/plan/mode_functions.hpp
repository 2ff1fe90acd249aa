// The functions of the mode that passes read from tables.
#pragma once

#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "solver/model/spectral/symbol.hpp"

namespace dapple {

/// expm1 * (exp(z) - 1) + h (phi1 * phi_1(z) + phi2 * phi_2(z) + phi3 * phi_3(z)), where h is the step or half of
/// it, z is h times the linear part, and phi_n(z) is the sum over j of z^j / (j + n)!.
/// `noise` adds the factor that gives white noise the variance of the exact linear equation: h sqrt(phi_1(2 Re z)).
struct Weight {
    bool is_half_step = false;
    double expm1 = 0, phi1 = 0, phi2 = 0, phi3 = 0, noise = 0;
};

/// Functions of the linear part among species that it couples, as [weight][entry].
struct BlockWeights {
    std::vector<std::size_t> species;
    std::vector<std::vector<LinearTerm>> terms;                ///< By row.
    std::vector<std::pair<std::size_t, std::size_t>> entries;  ///< Row and column, within the block.
    std::vector<Weight> weights;

    /// Among several species the factor of noise is a Cholesky factor, which holds their amplitudes too.
    [[nodiscard]] bool mixes_noise() const { return species.size() > 1 && weights[0].noise != 0; }
};

/// 1 for the modes that explicit terms keep, and 0 for the others.
struct DealiasMask {};

using ModeFunctions = std::variant<Multiplier, DealiasMask, BlockWeights>;

/// The terms of a block's linear part; or a multiplier, as a term with no coefficient.
std::vector<LinearTerm> terms_in(const ModeFunctions& functions);

/// Functions of the mode, tabulated together. Each has a table for each of its parts, from table `first` on.
struct ModeTables {
    Bases bases{};
    std::vector<AxisSet> parts;
    ModeFunctions functions;
    std::size_t first = 0;
    bool is_computed_on_device = false;
    std::optional<std::size_t> variation{};  ///< If set, it holds the functions' derivatives along that.

    [[nodiscard]] std::size_t function_count() const;
    /// The species that its functions couple.
    [[nodiscard]] std::size_t block_size() const;
    [[nodiscard]] std::size_t count() const { return function_count() * parts.size(); }
};

/// Weights that are the same for all modes, and so reach kernels as variables.
struct UniformWeights {
    BlockWeights block;
    std::vector<NodeId> variables;
};

/// A direction in which the parameters move. The host differentiates its coefficients along it.
struct ParameterDirection {
    /// For each parameter that moves, and each variable that the host computes from those, a variable for its slope.
    std::map<NodeId, NodeId> slopes;
};

}  // namespace dapple
