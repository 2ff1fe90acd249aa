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

}  // namespace dapple
