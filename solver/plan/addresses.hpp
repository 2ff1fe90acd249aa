#pragma once

#include "solver/plan/plan.hpp"

// Where kernels find their values, as the host computes it; see kernels/shard.cl and kernels/line_pairs.cl. Points
// count in the order of storage.
namespace dapple {

/// Within one field of a shard. Across a halo, a point may lie beyond the shard's own planes, and wrap below 0.
std::size_t place_of(const Cut& cut, std::size_t shard, Index3 point);

/// The first point of a pair of lines; none if the shard has no such pair.
std::optional<Index3> pair_origin(const Cut& cut, std::size_t shard, std::size_t axis, std::size_t pair);

/// Within one table of modes.
std::size_t table_place(const Cut& cut, std::size_t shard, const Index3& point);

/// Within a field that lies line by line along a route; none if that route keeps all its fields in tiles.
std::optional<std::size_t> place_by_line(const Cut& cut, const Route& route, std::size_t pair, std::size_t line,
                                         std::size_t distance);

/// A point's index along an axis in space.
std::size_t spatial_index(const Cut& cut, std::size_t axis, std::size_t index);

}  // namespace dapple
