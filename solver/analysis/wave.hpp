#pragma once

#include <cmath>
#include <numbers>

#include "solver/analysis/kernel_transform.hpp"

namespace dapple {

inline double norm(const Wavevector& k) { return std::hypot(k[0], k[1], k[2]); }
inline Wavevector scaled(const Wavevector& k, double factor) { return {factor * k[0], factor * k[1], factor * k[2]}; }

/// A small disturbance exp(i k.x + eigenvalue t).
struct Wave {
    Wavevector k{};
    std::vector<std::complex<double>> eigenvalues;  ///< By falling real part.
    double noise = 0;                               ///< Rounding leaves the sign of a smaller growth open.

    [[nodiscard]] double wavenumber() const { return norm(k); }
    [[nodiscard]] double wavelength() const { return 2 * std::numbers::pi / norm(k); }
    [[nodiscard]] double growth() const { return eigenvalues[0].real(); }
    /// Angular.
    [[nodiscard]] double frequency() const { return std::abs(eigenvalues[0].imag()); }
    [[nodiscard]] bool grows() const { return growth() > noise; }
    [[nodiscard]] bool is_certain() const { return std::abs(growth()) > noise; }
    [[nodiscard]] bool outgrows(const Wave& other) const { return growth() > other.growth() + noise + other.noise; }
};

/// A range of wavenumbers. It may start at 0, and end at infinity.
struct Band {
    double from, to;
};

}  // namespace dapple
