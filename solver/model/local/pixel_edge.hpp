#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// The finest input with labels that the shape holds.
std::optional<std::size_t> find_mask(const Problem& problem);

/// By cell, whether it is inside. Empty unless the shape holds only labels, with one pixel for each cell.
std::vector<std::uint8_t> classify_voxels(const Problem& problem);

/// The area of the edge between a mask's pixels, over the volume of a cell. A staircase is up to 1.7 times as large as
/// the surface that it stands for, so each of its faces counts by the cosine to that surface's normal.
struct PixelEdge {
    std::vector<float> smooth, staircase;  ///< By cell.
};

PixelEdge measure_pixel_edge(const Problem& problem, std::size_t mask);

}  // namespace dapple
