#pragma once

#include "solver/plan/plan.hpp"

// Where kernels find their values, as the host computes it; see kernels/common/subdomain.cl and
// kernels/fft/line_pairs.cl. Points count in the order of storage.
namespace dapple {

/// Within one field of a subdomain. Across a halo, a point may lie beyond the subdomain's own planes, and wrap below 0.
std::size_t place_of(const Decomposition& decomposition, std::size_t subdomain, Index3 point);

/// The first point of a pair of lines; none if the subdomain has no such pair.
std::optional<Index3> pair_origin(const Decomposition& decomposition, std::size_t subdomain, std::size_t axis,
                                  std::size_t pair);

/// Within one table of modes.
std::size_t table_place(const Decomposition& decomposition, std::size_t subdomain, const Index3& point);

/// Within a field that lies line by line along an FFT plan; none if that FFT plan keeps all its fields in tiles.
std::optional<std::size_t> place_by_line(const Decomposition& decomposition, const AxisFft& fft, std::size_t pair,
                                         std::size_t line, std::size_t distance);

/// A point's index along an axis in space.
std::size_t spatial_index(const Decomposition& decomposition, std::size_t axis, std::size_t index);

}  // namespace dapple
