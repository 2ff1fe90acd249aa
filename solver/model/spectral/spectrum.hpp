#pragma once

#include <utility>
#include <vector>

#include "solver/model/basis.hpp"

namespace dapple {

/// Averages the power of modes over shells of |k|, one lowest wavenumber thick. Over all modes, the power sums to
/// the mean square of the field.
class RadialSpectrum {
public:
    explicit RadialSpectrum(const Grid& grid);

    [[nodiscard]] double thickness() const { return thickness_; }
    /// The count of shells, of which some may hold no mode.
    [[nodiscard]] std::size_t size() const { return sums_.size(); }
    void add(std::size_t shell, double power, double modes) {
        sums_[shell].first += power, sums_[shell].second += modes;
    }

    struct Shell {
        double wavenumber;
        double power;
    };
    /// The shells that hold a mode, rising.
    [[nodiscard]] std::vector<Shell> shells() const;

private:
    double thickness_;
    std::vector<std::pair<double, double>> sums_;  ///< Power and count.
};

}  // namespace dapple
