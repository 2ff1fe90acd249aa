#pragma once

#include <array>
#include <complex>

#include "tests/support/model_run.hpp"

namespace dapple::test {

using Wavevector = std::array<double, 3>;

/// Multiplies each Fourier mode of a periodic field, by FFTW.
Field filter(const Grid& grid, const Field& field,
             const std::function<std::complex<double>(const Wavevector&)>& symbol);

/// The exact solution of the heat equation; `spread` is diffusivity times time.
Field diffuse(const Grid& grid, const Field& field, double spread);

}  // namespace dapple::test
