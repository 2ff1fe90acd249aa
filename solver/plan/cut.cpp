#include "solver/plan/cut.hpp"

#include <algorithm>
#include <stdexcept>

#include "solver/model/halo_digest.hpp"
#include "solver/model/taper.hpp"
#include "solver/plan/line_shape.hpp"

namespace dapple {

std::size_t Cut::axis(Side side) const { return has_halos() ? halo_axis : side == Side::home ? 1 : 0; }

bool Cut::is_folded(std::size_t axis) const { return grid.is_walled.at(axis) && (!has_halos() || axis != halo_axis); }

std::size_t Cut::mode_in_place(std::size_t axis, std::size_t place) const {
    if (axis != 0 || !pairs_modes) return place;
    const std::size_t count = grid.points[0], waves = place / 2 + 1;
    return place + 1 >= count ? 0 : place % 2 == 0 ? waves : count - waves;
}

std::size_t Cut::units(std::size_t axis) const { return divide_up(grid.points.at(axis), unit_planes(axis)); }

std::size_t Cut::parts(std::size_t axis) const { return (has_halos() ? axis == halo_axis : axis < 2) ? shards : 1; }

Range Cut::own_units(std::size_t shard, Side side) const {
    const std::size_t all = units(axis(side)), first = shard * all / shards;
    return {first, (shard + 1) * all / shards - first};
}

Range Cut::own_planes(std::size_t shard, Side side) const {
    const Range own = own_units(shard, side);
    const std::size_t planes = unit_planes(axis(side));
    return {own.first * planes, std::min(own.end() * planes, grid.points.at(axis(side))) - own.first * planes};
}

std::size_t Cut::owner(std::size_t plane, Side side) const {
    return ((plane / unit_planes(axis(side)) + 1) * shards - 1) / units(axis(side));
}

Cut Cut::slab() const {
    Cut slab{grid};
    std::size_t& planes = slab.grid.points.at(halo_axis);
    planes = part_units(halo_axis) * unit_planes(halo_axis) + 2 * reach;
    while (planes % 2 != 0 || !is_smooth(planes)) ++planes;
    slab.grid.is_walled.at(halo_axis) = false;
    return slab;
}

std::size_t most_shards(const Problem& problem) {
    const Cut whole{problem.grid};
    if (const auto axis = tapered_axis(problem)) return whole.units(*axis);
    return std::min(whole.units(0), whole.units(1));
}

Cut make_cut(const Problem& problem, std::size_t shards) {
    if (shards < 1 || shards > most_shards(problem)) throw std::logic_error("the grid has no such count of shards");
    const std::optional<std::size_t> axis = tapered_axis(problem);
    if (shards == 1 || !axis) return {problem.grid, shards};
    Cut cut{problem.grid, shards, *axis, Taper(problem).reach()};
    // In 2D the link is not the limit. A digest needs one sender, and a slab that takes all that the halo gives.
    if (*axis == 2 && cut.units(2) / shards >= cut.reach)
        cut.digest_planes = digest_halo(problem).value_or(HaloDigest{}).planes;
    return cut;
}

}  // namespace dapple
