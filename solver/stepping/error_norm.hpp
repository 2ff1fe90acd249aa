#pragma once

#include <vector>
#include "solver/model/precision.hpp"
#include "solver/runtime/comparison.hpp"

namespace dapple {

/// Measures the differences between two ways of taking a step, against the range of each species so far.
class ErrorNorm {
public:
    ErrorNorm() = default;
    /// See error_weights().
    ErrorNorm(std::vector<double> weights, Precision precision)
        : ranges(weights.size()), weights_(std::move(weights)), precision_(precision) {}

    struct Worst {
        double share = 0;  ///< Of the species' range; infinite where a value is not finite.
        std::size_t species = 0;
    };

    void include(const std::vector<Comparison>& comparisons);
    /// Their values must have been included. What rounding can explain does not count.
    [[nodiscard]] Worst worst(const std::vector<Comparison>& comparisons) const;
    [[nodiscard]] double width(std::size_t species) const { return 2 * std::max(0.0, ranges[species].half_width()); }

    std::vector<Bounds> ranges;

private:
    std::vector<double> weights_;
    Precision precision_ = Precision::float64;
};

}  // namespace dapple
