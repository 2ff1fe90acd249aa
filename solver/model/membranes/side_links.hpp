#pragma once

#include "solver/model/local/geometry.hpp"
#include "solver/model/membranes/surface_net.hpp"

namespace dapple {

/// The 2 x 2 x 2 cells from a vertex's own on are its corners. Each bit of a corner's number is a step along an axis.
inline Offset corner_offset(std::size_t corner) {
    return {static_cast<int>(corner & 1U), static_cast<int>(corner >> 1U & 1U), static_cast<int>(corner >> 2U)};
}

/// Wrapped round on a periodic axis; none beyond a wall.
std::optional<Index3> cell_beside(const Grid& grid, Index3 cell, const Offset& offset);

/// How a vertex meets the cells of a region on one side of it.
///
/// It reads a species at a probe on its normal, a little way inside: the mean of some corners, interpolated towards
/// their neighbours. What crosses its area it shares out among its corners, so that each cut cell gets as much as its
/// own part of the edge would let in. A profile that is linear in the depth is then exact.
struct SideLink {
    unsigned corners = 0;            ///< A bit for each that it reads. 0 where the region does not touch it.
    Vector3 shift{};                 ///< From their mean to the probe, in spacings.
    double depth = 0;                ///< Of the probe. 0 where the region lies on both sides.
    std::array<double, 8> shares{};  ///< The area that goes to each corner.
};

/// Whether the region lies on the side that the normals of the wall point away from.
inline bool lies_within(std::size_t region, std::size_t wall) { return region == wall || region == 0 || wall == 0; }

/// Of the vertices that touch a region, the share where it is less than a spacing deep, and the position of one.
std::pair<double, Vector3> shallow_share(const SurfaceNet& net, std::size_t wall, std::size_t region,
                                         const Problem& view);

/// One for each vertex. The view and the geometry are the region's.
std::vector<SideLink> link_side(const SurfaceNet& net, std::size_t wall, std::size_t region, const Problem& view,
                                const Geometry& geometry);

}  // namespace dapple
