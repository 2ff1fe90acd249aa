#pragma once

#include "solver/plan/plan.hpp"

// Every series, and every derivative of it, is one complex Fourier transform of the line's own length between two
// tables. With the points in their stored order, point j sits at the angle theta = theta0 + 2 pi j / length of the
// line's reflection in its high wall. Each function of a basis is alpha exp(i kappa theta) plus its conjugate, so its
// coefficient is a weighted sum of the Fourier modes +kappa and -kappa. The point factors give the reflection its
// sign, and shift quarter waves onto whole ones.
namespace dapple {

/// See kernels/series.cl. Offsets count complex numbers.
struct SeriesPlace {
    int mode_weights = -1;
    int point_factors = -1;
    int mirror_shift = 0;
};

/// Adds a transform's kind to a route, if it is new there.
void add_series(Planning& planning, Route& route, NodeId transform);

SeriesPlace find_series(const Graph& graph, const Cut& cut, const Route& route, NodeId transform);

/// The contents of a route's tables.
std::vector<double> series_tables(const Graph& graph, const Cut& cut, const Route& route);

}  // namespace dapple
