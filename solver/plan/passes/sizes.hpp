#pragma once

#include "solver/plan/fft/shape_choice.hpp"
#include "solver/plan/plan.hpp"

namespace dapple {

// These go by the whole grid of `lines`, so that a line rounds alike on any count of subdomains.

LineWork line_work(const Planning& planning, const Grid& lines, std::size_t axis, std::size_t fields);
LibraryChunks plan_library_chunks(Planning& planning, const Grid& lines, std::size_t axis, std::size_t fields);

/// Whether a kernel should hold a copy of these formulas for each of so many evaluations, rather than loop.
bool is_worth_unrolling(const Graph& graph, const std::vector<NodeId>& nodes, std::size_t evaluations);

}  // namespace dapple
