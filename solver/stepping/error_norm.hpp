#pragma once

#include <vector>
#include "solver/model/problem.hpp"
#include "solver/runtime/comparison.hpp"

namespace dapple {

/// The values that one species has had, from which its size follows.
struct SpeciesSize {
    Bounds so_far, present;

    void include(const Bounds& values) { so_far.include(present = values); }
    [[nodiscard]] double range() const { return 2 * std::max(0.0, so_far.half_width()); }
};

using Sizes = std::vector<SpeciesSize>;

Sizes including(Sizes sizes, const std::vector<Comparison>& comparisons);

/// Measures errors against the size of each species, so that no unit matters. docs/steps.md has the rules.
class ErrorNorm {
public:
    /// The problem must outlive it.
    explicit ErrorNorm(const Problem& problem);

    struct Worst {
        double share = 0;  ///< Of the species' size; infinite where a value is not finite.
        std::size_t species = 0;
    };

    /// What has been compared.
    struct Steps {
        double count = 1, length = 0;
        double elapsed = 0;  ///< Since the start of the run, at their end.
        /// Whether an error may belong to their start, so that the greater of the sizes before and after counts.
        bool counts_start = true;
    };

    /// Of controlled steps, from the sizes before them. What rounding can explain does not count.
    [[nodiscard]] Worst of_window(const Sizes& before, const std::vector<Comparison>& comparisons,
                                  const Steps& steps) const;
    /// Of a given dt, which is only checked for safety. The sizes include the comparisons.
    [[nodiscard]] Worst of_given_step(const Sizes& sizes, const std::vector<Comparison>& comparisons,
                                      const Steps& steps) const;

    /// Against which errors count.
    [[nodiscard]] double size_of(std::size_t species, const SpeciesSize& size) const;
    /// As the kernels of a comparison take them. Powers of two seldom need to be sent again.
    [[nodiscard]] std::vector<double> scales(const Sizes& sizes) const;
    /// What rounding alone can do to a value of this magnitude in so many steps.
    [[nodiscard]] double rounding(double magnitude, double steps) const;
    /// Below it, products of a value lose their digits.
    [[nodiscard]] double underflow() const { return underflow_; }

private:
    [[nodiscard]] bool is_population(std::size_t species, const SpeciesSize& size) const;
    [[nodiscard]] double depth_factor(std::size_t species, const SpeciesSize& size) const;
    [[nodiscard]] double rounding_of(std::size_t species, const Sizes& sizes, const Steps& steps) const;
    void include_histories(const Sizes& sizes, const std::vector<Comparison>& comparisons, const Steps& steps,
                           Worst& worst) const;

    const Problem& problem_;
    double epsilon_, underflow_;
    std::vector<bool> is_switched_;  ///< Whether a species' rate jumps with the species.
};

}  // namespace dapple
