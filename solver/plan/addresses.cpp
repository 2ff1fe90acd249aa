#include "solver/plan/addresses.hpp"

#include "solver/plan/decomposition/decomposition.hpp"

namespace dapple {
namespace {

std::size_t first_unit(const Decomposition& decomposition, std::size_t axis, std::size_t part) {
    return part * decomposition.units(axis) / decomposition.parts(axis);
}

std::size_t part_with(const Decomposition& decomposition, std::size_t axis, std::size_t unit) {
    return ((unit + 1) * decomposition.parts(axis) - 1) / decomposition.units(axis);
}

/// The first point of a unit of a block, if the block has it.
std::optional<Index3> unit_in_block(const Decomposition& decomposition, const Index3& block, Index3 unit) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::size_t part = block.at(axis) % decomposition.parts(axis);
        unit.at(axis) += first_unit(decomposition, axis, part);
        if (unit.at(axis) >= first_unit(decomposition, axis, part + 1)) return std::nullopt;
        unit.at(axis) *= Decomposition::unit_planes(axis);
    }
    return unit;
}

}  // namespace

std::size_t place_of(const Decomposition& decomposition, std::size_t subdomain, Index3 point) {
    if (decomposition.has_halos()) {
        point.at(decomposition.halo_axis) += decomposition.reach - decomposition.own_planes(subdomain).first;
        return place_of(decomposition.slab(), 0, point);
    }
    const auto [x, y, z] = point;
    if (decomposition.is_by_rows) return (z * 2 * decomposition.units(1) + y) * 2 * decomposition.units(0) + x;
    const std::size_t column = part_with(decomposition, 0, x / 2), row = part_with(decomposition, 1, y / 2);
    const std::size_t line =
        ((column + row) % decomposition.subdomains * decomposition.grid.points[2] + z) * decomposition.part_units(1) +
        y / 2 - first_unit(decomposition, 1, row);
    return (line * decomposition.part_units(0) + x / 2 - first_unit(decomposition, 0, column)) *
               (decomposition.grid.dimensions > 1 ? 4 : 2) +
           y % 2 * 2 + x % 2;
}

std::optional<Index3> pair_origin(const Decomposition& decomposition, std::size_t subdomain, std::size_t axis,
                                  std::size_t pair) {
    const std::size_t columns = decomposition.part_units(0), rows = decomposition.part_units(1);
    if (axis == 0) return unit_in_block(decomposition, {0, subdomain, subdomain}, {0, pair % rows, pair / rows});
    if (axis == 1) return unit_in_block(decomposition, {subdomain, 0, subdomain}, {pair % columns, 0, pair / columns});
    const std::size_t tile = pair / 2, slot = tile / columns / rows;
    std::optional<Index3> origin =
        unit_in_block(decomposition, {slot + decomposition.subdomains - subdomain, subdomain, subdomain},
                      {tile % columns, tile / columns % rows, 0});
    if (origin) (*origin)[1] += pair % 2;
    return origin && (*origin)[1] < decomposition.grid.points[1] ? origin : std::nullopt;
}

std::size_t table_place(const Decomposition& decomposition, std::size_t subdomain, const Index3& point) {
    const Index3 &counts = decomposition.grid.points, extent = table_box(decomposition, subdomain).extent;
    Index3 index = point;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (!decomposition.grid.has_walls(axis))
            index.at(axis) = std::min(point.at(axis), counts.at(axis) - point.at(axis));
    }
    const std::size_t own =
        point[0] - (decomposition.transposes() ? decomposition.own_planes(subdomain, SlabLayout::y_lines).first : 0);
    if (decomposition.transposes()) index[0] = own;
    if (decomposition.pairs_modes) index[0] = point[0] + 1 >= counts[0] ? 0 : 1 + own / 2;
    return (index[2] * extent[0] + index[0]) * extent[1] + index[1];
}

std::optional<std::size_t> place_by_line(const Decomposition& decomposition, const AxisFft& fft, std::size_t pair,
                                         std::size_t line, std::size_t distance) {
    const LineShape& shape = fft.shape.value();
    const std::size_t pairs = pair_count(decomposition, fft.axis), lanes = fft.lanes;
    const std::size_t points = decomposition.grid.points.at(fft.axis);
    if (lanes > 1) {
        if (pairs % lanes != 0) return std::nullopt;
        return ((pair / lanes * points + distance) * 2 + line) * lanes + pair % lanes;
    }
    const std::size_t interleaved = fft.axis != 0 && pairs % shape.group_pairs == 0 ? shape.group_pairs : 1;
    return ((pair / interleaved * points + distance) * interleaved + pair % interleaved) * 2 + line;
}

std::size_t spatial_index(const Decomposition& decomposition, std::size_t axis, std::size_t index) {
    const std::size_t count = decomposition.grid.points.at(axis);
    return !decomposition.is_folded(axis) ? index : 2 * index < count ? 2 * index : 2 * (count - index) - 1;
}

}  // namespace dapple
