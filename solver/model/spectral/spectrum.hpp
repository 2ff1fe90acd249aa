#pragma once

#include <span>

#include "solver/model/basis.hpp"
#include "solver/model/host/host_field.hpp"

namespace dapple {

/// Averages the power of modes over shells of |k|, one lowest wavenumber thick. Over all modes, the power sums to
/// the mean square of the field.
class RadialSpectrum {
public:
    explicit RadialSpectrum(const Grid& grid);

    /// Adds a box of coefficients in even_bases(). A device hands them over folded, as it would points between walls.
    void add(const Box& box, std::span<const double> coefficients, bool is_folded);
    /// Transforms a whole field on the host, and adds it.
    void add_values(HostField<double> field);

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
