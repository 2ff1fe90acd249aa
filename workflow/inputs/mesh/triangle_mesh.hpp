#pragma once

#include "solver/model/membranes/vector3.hpp"
#include "solver/support/files.hpp"

// Surfaces as their files hold them. Every reader throws InputError, with the cause alone.
namespace dapple {

struct TriangleMesh {
    std::vector<Vector3> points;
    std::vector<std::array<std::uint32_t, 3>> triangles;

    /// As a fan of triangles. The corners count from 0, and must be among the points by the end of the file.
    void add_polygon(const std::vector<std::int64_t>& corners);
};

/// .stl, .obj, .ply or .vtp. Points at one position become one, and the surface must be closed.
TriangleMesh read_closed_mesh(const Path& path);

TriangleMesh parse_stl(std::string_view bytes);
TriangleMesh parse_obj(std::string_view bytes);
TriangleMesh parse_ply(std::string_view bytes);
TriangleMesh read_vtp(const Path& path);

}  // namespace dapple
