#pragma once

#include "solver/model/membranes/surface_net.hpp"

namespace dapple {

/// Gives a net whose vertices have their positions its elements, links and areas. `facets` has the corners of
/// quadrilaterals, of segments in 2D, or of points; some may repeat.
void measure_elements(const Grid& grid, Symmetry symmetry, const std::vector<std::uint32_t>& facets, SurfaceNet& net);

}  // namespace dapple
