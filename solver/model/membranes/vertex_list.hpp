#pragma once

#include "solver/model/membranes/surface_net.hpp"

// A model on one surface alone needs no box. Its grid is then the list of its vertices, a line, so that time and memory
// follow the area. The vertex at the other end of a link is a neighbour whose offset is the link's number, from 1,
// along y; the stored fields after the inputs say how much further on in the list it lies.
namespace dapple {

/// Makes it so, if the model is one of those. The problem's inputs must have their samples.
void list_vertices(Problem& problem);

inline Offset offset_of_link(std::size_t link) { return {0, static_cast<int>(link) + 1, 0}; }

/// The number of the link, if that is what the offset of a neighbour means.
inline std::optional<std::size_t> link_of(const Grid& grid, const Offset& offset) {
    return grid.dimensions == 1 && offset[1] > 0 ? std::optional(static_cast<std::size_t>(offset[1] - 1))
                                                 : std::nullopt;
}

/// By entry of the net's links, its number. Both ends of a link give it the same, so that reading along all links of
/// one number is its own transpose.
std::vector<std::uint8_t> number_links(const SurfaceNet& net);

}  // namespace dapple
