#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// At home a shard holds whole lines along x, and turned whole lines along y.
enum class Side { home, turned };

/// How the grid is divided into shards of one size, each with buffers of its own; kernels/shard.cl is the same.
///
/// Axes are cut between units: tiles along x and y, planes along z. To transpose, x and y are each cut into as many
/// parts as there are shards. A shard holds a row of those blocks at home and a column when turned, and on both sides
/// block (i, j) lies in slot (i + j) % shards, so a turn swaps slots in place. With halos only the last axis is cut,
/// and a shard is a slab: `reach` planes, its own, `reach` more, and padding up to a length that fuses.
struct Cut {
    Grid grid;
    std::size_t shards = 1;
    std::size_t halo_axis = 0;  ///< 0 without halos.
    std::size_t reach = 0;
    /// The modes along x lie as 1, -1, 2, -2, ..., 0, so that a shard needs one weight for both signs. That changes
    /// which lines along y round together, so it must not depend on the count of shards.
    bool pairs_modes = false;
    std::size_t digest_planes = 0;  ///< In which a halo goes from one slab to another; 0 if it goes whole.

    [[nodiscard]] bool has_halos() const { return halo_axis != 0; }
    [[nodiscard]] bool transposes() const { return shards > 1 && !has_halos(); }
    [[nodiscard]] std::size_t axis(Side side = Side::home) const;
    /// Whether the axis is stored in the order of stored_index().
    [[nodiscard]] bool is_folded(std::size_t axis) const;
    [[nodiscard]] std::size_t mode_in_place(std::size_t axis, std::size_t place) const;

    [[nodiscard]] static std::size_t unit_planes(std::size_t axis) { return axis == 2 ? 1 : 2; }
    [[nodiscard]] std::size_t units(std::size_t axis) const;
    [[nodiscard]] std::size_t parts(std::size_t axis) const;
    /// Of the longest part.
    [[nodiscard]] std::size_t part_units(std::size_t axis) const { return divide_up(units(axis), parts(axis)); }

    // Along the cut, in the order of storage.
    [[nodiscard]] Range own_units(std::size_t shard, Side side = Side::home) const;
    [[nodiscard]] Range own_planes(std::size_t shard, Side side = Side::home) const;
    [[nodiscard]] std::size_t owner(std::size_t plane, Side side = Side::home) const;

    /// A slab with its halos, as a periodic grid of its own.
    [[nodiscard]] Cut slab() const;
};

std::size_t most_shards(const Problem& problem);

Cut make_cut(const Problem& problem, std::size_t shards);

}  // namespace dapple
