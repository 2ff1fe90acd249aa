#pragma once

#include "solver/support/bounds.hpp"
#include "workflow/output/surface_frame.hpp"
#include "workflow/pictures/canvas.hpp"

namespace dapple {

/// A field on curves in a plane, as coloured lines. The plot covers the box.
Canvas draw_membrane(const Grid& box, const SurfaceMesh& mesh, std::span<const double> values, const Bounds& range,
                     int width, int height);

/// A field on surfaces in space, lit from beside the viewer, in the shaded palette. z points up. The viewer stands
/// above the corner of high x and low y, or else just opposite.
Canvas draw_surface(const SurfaceMesh& mesh, std::span<const double> values, const Bounds& range, int side,
                    bool is_from_behind);

}  // namespace dapple
