#pragma once

#include "solver/model/membranes/surface_net.hpp"
#include "solver/support/files.hpp"

namespace dapple {

class Simulation;

/// The surfaces that carry output fields, one after another.
struct SurfaceMesh {
    std::size_t dimensions = 3;  ///< Of the domain, and so the corners of an element.
    std::vector<Vector3> points, normals;
    std::vector<double> areas;
    std::vector<std::uint32_t> walls;     ///< By point: 0 for the shape, and else its compartment, from 1.
    std::vector<std::uint32_t> elements;  ///< Without those that lead across a periodic face.

    void append(const Grid& box, const SurfaceNet& net, std::size_t wall);
};

/// Those fields at one time. Each has a value for every point, which is NaN on the other surfaces.
struct SurfaceFrame {
    std::shared_ptr<const SurfaceMesh> mesh;
    double time = 0;
    std::vector<std::vector<double>> fields;
};

/// A field without species covers the volumes, if there are any.
Location location_of_output(const Problem& problem, NodeId formula);
/// The output fields that live on a surface, or the others.
std::vector<NamedFormula> output_fields_of(const Problem& problem, bool are_on_surfaces);

std::shared_ptr<const SurfaceMesh> mesh_of_outputs(const Problem& problem);
SurfaceFrame read_surfaces(Simulation& simulation, const std::shared_ptr<const SurfaceMesh>& mesh);

/// As a .vtp file. The caller syncs it.
void write_surface_frame(const Path& path, const SurfaceFrame& frame, const std::vector<std::string>& names,
                         Precision precision);
/// A field that the file lacks is NaN.
SurfaceFrame read_surface_frame(const Path& path, const std::vector<std::string>& names);

}  // namespace dapple
