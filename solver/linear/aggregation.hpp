#pragma once

#include <cstdint>
#include <functional>
#include "solver/model/grid.hpp"
#include "solver/plan/solves.hpp"

namespace dapple {

/// The levels of multigrid, as graphs. A node of the first is a cell, and one of each next is an aggregate of strongly
/// linked nodes. Nodes and entries count through all levels.
struct Hierarchy {
    static constexpr std::uint32_t none = UINT32_MAX;

    std::vector<std::uint32_t> level_starts{0};
    std::vector<std::uint32_t> row_starts{0}, columns;
    std::vector<std::uint32_t> offset_numbers;  ///< For each entry of the first level.
    std::vector<std::uint32_t> parents;         ///< None for a node that has no links.
    /// The nodes in each aggregate. On the first level the start is the cell's place, and no more.
    std::vector<std::uint32_t> member_starts, members;
};

/// `links` holds the plan's field of that name, for the whole grid and in its layout.
Hierarchy aggregate(const Grid& grid, const MultigridPlan& plan, const std::vector<float>& links);

}  // namespace dapple
