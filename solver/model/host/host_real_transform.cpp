#include "solver/model/host/host_real_transform.hpp"

#include <numbers>

namespace dapple {

HostRealTransform::HostRealTransform(const Grid& grid, std::size_t axis, Basis basis)
    : basis_(basis),
      length_(grid.points.at(axis)),
      period_(basis == Basis::periodic ? length_ : 2 * length_),
      transform_(period_) {
    const double angle = std::numbers::pi / static_cast<double>(period_);
    const bool has_quarter_waves = basis == Basis::even_odd || basis == Basis::odd_even;
    const std::complex<double> i(0, 1);
    for (std::size_t k = 0; k < length_; ++k) {
        wavenumbers_.push_back(wavenumber(grid, axis, basis, k));
        amplitudes_.push_back(basis == Basis::periodic ? 1.0 + i
                                                       : std::polar(1.0, -angle * wave_count(basis, length_, k)) *
                                                             (is_odd_at(basis, 0) ? i : 1.0));
        phases_.push_back(has_quarter_waves ? std::polar(1.0, -angle * static_cast<double>(k)) : 1);
    }
}

std::size_t HostRealTransform::place(std::size_t mode) const {
    return basis_ == Basis::odd_odd && mode == 0 ? length_ : mode;
}

std::vector<double> HostRealTransform::to_modes(const std::vector<double>& values) {
    ComplexLine line(period_);
    for (std::size_t j = 0; j < length_; ++j) line[j] = values[j] * phases_[j];
    transform_(line);
    std::vector<double> coefficients;
    for (std::size_t k = 0; k < length_; ++k) {
        const bool has_unit_norm =
            basis_ == Basis::periodic || (k == 0 && (basis_ == Basis::even_even || basis_ == Basis::odd_odd));
        coefficients.push_back((has_unit_norm ? 1 : 2) * (amplitudes_[k] * line[place(k)]).real() /
                               static_cast<double>(length_));
    }
    return coefficients;
}

std::vector<double> HostRealTransform::to_points(const std::vector<double>& coefficients, std::size_t order) {
    ComplexLine line(period_);
    for (std::size_t k = 0; k < length_; ++k) {
        if (basis_ == Basis::periodic && 2 * k == length_ && order % 2 != 0) continue;
        line[place(k)] = coefficients[k] * amplitudes_[k];
        for (std::size_t n = 0; n < order; ++n) line[place(k)] *= std::complex(0.0, -wavenumbers_[k]);
    }
    transform_(line);
    std::vector<double> values;
    for (std::size_t j = 0; j < length_; ++j) values.push_back((line[j] * phases_[j]).real());
    return values;
}

}  // namespace dapple
