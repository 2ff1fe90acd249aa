#pragma once

#include <unordered_map>
#include "solver/plan/plan.hpp"

namespace dapple {

/// The index of the mode at a place along one axis of a table_box().
std::size_t mode_in_table(const Decomposition& decomposition, const Box& box, std::size_t axis, std::size_t place);

/// Whether a species with variable diffusion along the axis loses this mode; see Species::drops_nyquist.
bool is_dropped(const Problem& problem, const Mode& mode, std::size_t axis);

/// Computes the entries of mode tables, on one thread.
class ModeTabulator {
public:
    ModeTabulator(const Problem& problem, const Decomposition& decomposition, const ModeTables& tables, const Box& box,
                  Symbols symbols, double dt);

    /// Fills entries of each table into zeros. The tables lie `stride` apart.
    void fill(std::size_t first, std::size_t count, std::span<double> values, std::size_t stride);

private:
    using Complex = std::complex<double>;

    [[nodiscard]] bool varies_along(std::size_t axis) const;
    void add_entry(std::size_t entry, std::span<double> values, std::size_t stride);
    void evaluate(const Multiplier& multiplier, const Mode& mode) { functions_[0] = symbols_(multiplier, mode); }
    void evaluate(const DealiasMask& mask, const Mode& mode);
    void evaluate(const BlockWeights& block, const Mode& mode);
    const std::vector<Complex>& noise_weights(const BlockWeights& block, const Mode& mode);
    const std::vector<Complex>& weights_of_linear(const std::vector<Weight>& weights);

    const Problem& problem_;
    const Decomposition& decomposition_;
    const ModeTables& tables_;
    Box box_;
    Symbols symbols_;
    double dt_;
    std::vector<Complex> functions_, linear_, scalars_;
    std::unordered_map<std::string, std::vector<Complex>> known_;  ///< By the bytes of the linear part.
};

}  // namespace dapple
