#include "solver/plan/decomposition/decomposition.hpp"

#include <algorithm>

#include "solver/plan/fft/shape_choice.hpp"

namespace dapple {

std::size_t Decomposition::axis(SlabLayout layout) const {
    // Sums go unit by unit, so one subdomain counts in the same units as several.
    if (is_by_rows && grid.dimensions == 3) return 2;
    return has_halos() ? halo_axis : layout == SlabLayout::x_lines ? 1 : 0;
}

bool Decomposition::is_folded(std::size_t axis) const {
    return !is_by_rows && grid.has_walls(axis) && (!has_halos() || axis != halo_axis);
}

std::size_t Decomposition::mode_in_place(std::size_t axis, std::size_t place) const {
    if (axis != 0 || !pairs_modes) return place;
    const std::size_t count = grid.points[0], waves = place / 2 + 1;
    return place + 1 >= count ? 0 : place % 2 == 0 ? waves : count - waves;
}

std::size_t Decomposition::units(std::size_t axis) const { return divide_up(grid.points.at(axis), unit_planes(axis)); }

std::size_t Decomposition::parts(std::size_t axis) const {
    return (has_halos() ? axis == halo_axis : axis < 2) ? subdomains : 1;
}

Range Decomposition::own_units(std::size_t subdomain, SlabLayout layout) const {
    const std::size_t all = units(axis(layout)), first = subdomain * all / subdomains;
    return {first, (subdomain + 1) * all / subdomains - first};
}

Range Decomposition::own_planes(std::size_t subdomain, SlabLayout layout) const {
    const Range own = own_units(subdomain, layout);
    const std::size_t planes = unit_planes(axis(layout));
    return {own.first * planes, std::min(own.end() * planes, grid.points.at(axis(layout))) - own.first * planes};
}

std::size_t Decomposition::owner(std::size_t plane, SlabLayout layout) const {
    return ((plane / unit_planes(axis(layout)) + 1) * subdomains - 1) / units(axis(layout));
}

Decomposition Decomposition::slab() const {
    Decomposition slab{grid};
    std::size_t& planes = slab.grid.points.at(halo_axis);
    planes = part_units(halo_axis) * unit_planes(halo_axis) + 2 * reach;
    slab.is_by_rows = is_by_rows;
    while (!is_by_rows && (planes % 2 != 0 || !is_smooth(planes))) ++planes;
    slab.grid.topology.at(halo_axis) = Topology::periodic;
    return slab;
}

std::size_t field_size(const Decomposition& decomposition) {
    if (decomposition.has_halos()) return field_size(decomposition.slab());
    return decomposition.subdomains * decomposition.part_units(0) * decomposition.part_units(1) *
           decomposition.part_units(2) * (decomposition.grid.dimensions > 1 ? 4 : 2);
}

std::size_t pair_count(const Decomposition& decomposition, std::size_t axis) {
    const std::size_t x = decomposition.part_units(0), y = decomposition.part_units(1), z = decomposition.part_units(2);
    const std::size_t in_plane = decomposition.parts(0) * x * y * 2;
    return std::array{y * z, x * z, in_plane,
                      (decomposition.subdomains == 1 ? x * decomposition.grid.points[1] : in_plane) * z}
        .at(axis);
}

Box table_box(const Decomposition& decomposition, std::size_t subdomain) {
    Box box{{}, decomposition.grid.points};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (!decomposition.grid.has_walls(axis)) box.extent.at(axis) = box.extent.at(axis) / 2 + 1;
    }
    if (!decomposition.transposes()) return box;
    const std::size_t modes_per_tile = decomposition.pairs_modes ? 1 : 2;
    box.first[0] = modes_per_tile * decomposition.own_units(subdomain, SlabLayout::y_lines).first;
    box.extent[0] = modes_per_tile * decomposition.part_units(0) + (decomposition.pairs_modes ? 1 : 0);
    return box;
}

}  // namespace dapple
