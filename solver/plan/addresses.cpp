#include "solver/plan/addresses.hpp"

#include "solver/plan/layout.hpp"

namespace dapple {
namespace {

std::size_t first_unit(const Cut& cut, std::size_t axis, std::size_t part) {
    return part * cut.units(axis) / cut.parts(axis);
}

std::size_t part_with(const Cut& cut, std::size_t axis, std::size_t unit) {
    return ((unit + 1) * cut.parts(axis) - 1) / cut.units(axis);
}

/// The first point of a unit of a block, if the block has it.
std::optional<Index3> unit_in_block(const Cut& cut, const Index3& block, Index3 unit) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::size_t part = block.at(axis) % cut.parts(axis);
        unit.at(axis) += first_unit(cut, axis, part);
        if (unit.at(axis) >= first_unit(cut, axis, part + 1)) return std::nullopt;
        unit.at(axis) *= Cut::unit_planes(axis);
    }
    return unit;
}

}  // namespace

std::size_t place_of(const Cut& cut, std::size_t shard, Index3 point) {
    if (cut.has_halos()) {
        point.at(cut.halo_axis) += cut.reach - cut.own_planes(shard).first;
        return place_of(cut.slab(), 0, point);
    }
    const auto [x, y, z] = point;
    const std::size_t column = part_with(cut, 0, x / 2), row = part_with(cut, 1, y / 2);
    const std::size_t line =
        ((column + row) % cut.shards * cut.grid.points[2] + z) * cut.part_units(1) + y / 2 - first_unit(cut, 1, row);
    return (line * cut.part_units(0) + x / 2 - first_unit(cut, 0, column)) * (cut.grid.dimensions > 1 ? 4 : 2) +
           y % 2 * 2 + x % 2;
}

std::optional<Index3> pair_origin(const Cut& cut, std::size_t shard, std::size_t axis, std::size_t pair) {
    const std::size_t columns = cut.part_units(0), rows = cut.part_units(1);
    if (axis == 0) return unit_in_block(cut, {0, shard, shard}, {0, pair % rows, pair / rows});
    if (axis == 1) return unit_in_block(cut, {shard, 0, shard}, {pair % columns, 0, pair / columns});
    const std::size_t tile = pair / 2, slot = tile / columns / rows;
    std::optional<Index3> origin =
        unit_in_block(cut, {slot + cut.shards - shard, shard, shard}, {tile % columns, tile / columns % rows, 0});
    if (origin) (*origin)[1] += pair % 2;
    return origin && (*origin)[1] < cut.grid.points[1] ? origin : std::nullopt;
}

std::size_t table_place(const Cut& cut, std::size_t shard, const Index3& point) {
    const Index3 &counts = cut.grid.points, extent = table_box(cut, shard).extent;
    Index3 index = point;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (!cut.grid.is_walled.at(axis)) index.at(axis) = std::min(point.at(axis), counts.at(axis) - point.at(axis));
    }
    const std::size_t own = point[0] - (cut.transposes() ? cut.own_planes(shard, Side::turned).first : 0);
    if (cut.transposes()) index[0] = own;
    if (cut.pairs_modes) index[0] = point[0] + 1 >= counts[0] ? 0 : 1 + own / 2;
    return (index[2] * extent[0] + index[0]) * extent[1] + index[1];
}

std::optional<std::size_t> place_by_line(const Cut& cut, const Route& route, std::size_t pair, std::size_t line,
                                         std::size_t distance) {
    const LineShape& shape = route.shape.value();
    const std::size_t pairs = pair_count(cut, route.axis), lanes = route.lanes;
    if (lanes > 1) {
        if (pairs % lanes != 0) return std::nullopt;
        return ((pair / lanes * shape.length + distance) * 2 + line) * lanes + pair % lanes;
    }
    const std::size_t interleaved = route.axis != 0 && pairs % shape.group_pairs == 0 ? shape.group_pairs : 1;
    return ((pair / interleaved * shape.length + distance) * interleaved + pair % interleaved) * 2 + line;
}

std::size_t spatial_index(const Cut& cut, std::size_t axis, std::size_t index) {
    const std::size_t count = cut.grid.points.at(axis);
    return !cut.is_folded(axis) ? index : 2 * index < count ? 2 * index : 2 * (count - index) - 1;
}

}  // namespace dapple
