#pragma once

#include "solver/plan/plan.hpp"

// Sizes that kernels and plans must agree on; see kernels/shard.cl and kernels/line_pairs.cl.
namespace dapple {

/// The axis of a pass that has no lines.
inline constexpr std::size_t no_axis = 3;
/// The size of its work-groups.
inline constexpr std::size_t pointwise_group = 128;

// Each is that of one shard.

/// Values per field, in whole tiles.
std::size_t field_size(const Cut& cut);
std::size_t pair_count(const Cut& cut, std::size_t axis);
/// The indices of the modes in a turned shard's tables. Where they are paired, mode 0 replaces the first along x.
Box table_box(const Cut& cut, std::size_t shard);

// These go by the whole grid of `lines`, so that a line rounds alike on any count of shards.

LineWork line_work(const Planning& planning, const Grid& lines, std::size_t axis, std::size_t fields);
LibraryChunks plan_library_chunks(Planning& planning, const Grid& lines, std::size_t axis, std::size_t fields);

/// Whether a kernel should hold a copy of these formulas for each of so many evaluations, rather than loop.
bool is_worth_unrolling(const Graph& graph, const std::vector<NodeId>& nodes, std::size_t evaluations);

}  // namespace dapple
