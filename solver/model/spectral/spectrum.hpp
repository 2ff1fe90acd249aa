#pragma once

#include <span>

#include "solver/model/basis.hpp"
#include "solver/model/precision.hpp"

namespace dapple {

/// Averages the power of modes over shells of |k|, one lowest wavenumber thick. Over all modes, the power sums to
/// the mean square of the field.
class RadialSpectrum {
public:
    explicit RadialSpectrum(const Grid& grid);

    /// Adds a box of coefficients in even_bases(), as a device hands them over.
    void add(const Box& box, Precision precision, std::span<const std::byte> coefficients);

    struct Shell {
        double wavenumber;
        double power;
    };
    /// The shells that hold a mode, rising.
    [[nodiscard]] std::vector<Shell> shells() const;

private:
    const Grid& grid_;
    double thickness_;
    std::vector<std::pair<double, std::size_t>> sums_;  ///< Power and count.
};

}  // namespace dapple
