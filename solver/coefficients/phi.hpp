#pragma once

#include <complex>
#include <span>
#include <vector>
#include "solver/plan/plan.hpp"

namespace dapple {

/// Each weight of a square matrix; all lie row by row. Nothing cancels near zero, and a matrix need have no basis of
/// eigenvectors.
void compute_weights(std::span<const std::complex<double>> linear, double dt, const std::vector<Weight>& weights,
                     std::span<std::complex<double>> results);

/// The lower triangle W for which W W* / dt is the covariance that one step of du = linear u dt + dB builds up, where
/// the parts of B are independent and have these variances per time.
std::vector<std::complex<double>> noise_factor(std::span<const std::complex<double>> linear,
                                               std::span<const double> densities, double dt);

}  // namespace dapple
