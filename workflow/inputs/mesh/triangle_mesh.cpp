#include "workflow/inputs/mesh/triangle_mesh.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "workflow/inputs/limits.hpp"

namespace dapple {
namespace {

// Exporters round each copy of a point by itself, so positions count only to a ten-millionth of the mesh's size.
void weld_points(TriangleMesh& mesh) {
    constexpr double resolution = 1e-7;
    double size = 0;
    for (const Vector3& point : mesh.points) {
        if (!std::isfinite(point.dot(point))) throw InputError("has a point that is not finite");
        size = std::max(size, (point - mesh.points[0]).length());
    }
    if (size == 0) throw InputError("has all its points at one position");
    std::vector<std::pair<std::array<long, 3>, std::uint32_t>> sorted;
    for (const Vector3& point : mesh.points) {
        const Vector3 place = 1 / (resolution * size) * (point - mesh.points[0]);
        sorted.push_back({{std::lround(place[0]), std::lround(place[1]), std::lround(place[2])},
                          static_cast<std::uint32_t>(sorted.size())});
    }
    std::sort(sorted.begin(), sorted.end());
    std::vector<std::uint32_t> firsts(sorted.size());
    for (std::size_t i = 0; i < sorted.size(); ++i)
        firsts[sorted[i].second] =
            i > 0 && sorted[i].first == sorted[i - 1].first ? firsts[sorted[i - 1].second] : sorted[i].second;
    for (auto& corners : mesh.triangles) {
        for (std::uint32_t& corner : corners) {
            if (corner >= firsts.size())
                throw InputError(
                    fmt::format("has a face with point number {}, and only {} points", corner + 1, firsts.size()));
            corner = firsts[corner];
        }
    }
    std::erase_if(mesh.triangles,
                  [](const auto& own) { return own[0] == own[1] || own[1] == own[2] || own[2] == own[0]; });
}

void check_closed(const TriangleMesh& mesh) {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> edges, open;
    for (const auto& corners : mesh.triangles) {
        for (std::size_t i = 0; i < 3; ++i) edges.emplace_back(std::minmax(corners.at(i), corners.at((i + 1) % 3)));
    }
    std::sort(edges.begin(), edges.end());
    for (const auto& edge : edges) !open.empty() && open.back() == edge ? open.pop_back() : open.push_back(edge);
    if (open.empty()) return;
    const Position middle = 0.5 * (mesh.points[open[0].first] + mesh.points[open[0].second]);
    throw InputError(
        fmt::format("is not closed, so it has no inside: {} edges have a face on one side only, as at "
                    "({:.6g}). Fill its holes, as ParaView and MeshLab can",
                    open.size(), fmt::join(middle, ", ")));
}

}  // namespace

void TriangleMesh::add_polygon(const std::vector<std::int64_t>& corners) {
    const auto corner = [&](std::size_t i) {
        if (corners[i] < 0 || corners[i] >= UINT32_MAX) throw InputError("has a face with a point that does not exist");
        return static_cast<std::uint32_t>(corners[i]);
    };
    for (std::size_t i = 2; i < corners.size(); ++i) triangles.push_back({corner(0), corner(i - 1), corner(i)});
}

TriangleMesh read_closed_mesh(const Path& path) {
    std::string extension = path.extension().string();
    for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const std::size_t size = std::filesystem::file_size(path);
    if (size > limits::mesh_bytes) throw InputError(fmt::format("is over the limit of {} bytes", limits::mesh_bytes));
    const auto parse = extension == ".stl" ? parse_stl : extension == ".obj" ? parse_obj : parse_ply;
    TriangleMesh mesh = extension == ".vtp" ? read_vtp(path) : parse(read_start(path, size));
    if (!mesh.triangles.empty() && !mesh.points.empty()) weld_points(mesh);
    if (mesh.triangles.empty() || mesh.points.empty()) throw InputError("holds no surface: it has no faces");
    check_closed(mesh);
    return mesh;
}

}  // namespace dapple
