#pragma once

#include "solver/plan/plan.hpp"

// Every series, and every derivative of it, is one complex Fourier transform of the line's own length between two
// tables. With the points in their stored order, point j sits at the angle theta = theta0 + 2 pi j / length of the
// line's reflection in its high wall. Each function of a basis is alpha exp(i kappa theta) plus its conjugate, so its
// coefficient is a weighted sum of the Fourier modes +kappa and -kappa. The point factors give the reflection its
// sign, and shift quarter waves onto whole ones.
// On a padded line both tables also hold Bluestein's chirp, exp(-i pi n^2 / length).
namespace dapple {

/// See kernels/fft/real_transform.cl. Offsets count complex numbers.
struct TransformPlace {
    int mode_weights = -1;
    int point_factors = -1;
    int mirror_shift = 0;
};

/// Adds a transform's kind to an FFT plan, if it is new there.
void add_real_transform(Planning& planning, AxisFft& fft, NodeId transform);

TransformPlace find_real_transform(const Graph& graph, const Decomposition& decomposition, const AxisFft& fft,
                                   NodeId transform);

/// The contents of an FFT plan's tables.
std::vector<double> transform_tables(const Graph& graph, const Decomposition& decomposition, const AxisFft& fft);

/// The contents of an FFT plan's buffer of twiddles. For padded lines the chirp's spectrum follows them.
std::vector<double> twiddles_and_filter(const Decomposition& decomposition, const AxisFft& fft);

}  // namespace dapple
