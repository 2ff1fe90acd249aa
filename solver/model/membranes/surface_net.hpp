#pragma once

#include <mutex>
#include "solver/model/local/cells.hpp"
#include "solver/model/membranes/locations.hpp"
#include "solver/model/membranes/vector3.hpp"

namespace dapple {

/// The edge of a region as a mesh (Gibson 1998). Wherever some of the 2 x 2 x 2 centres from a cell on lie inside and
/// some outside, that cell holds one vertex. So a surface species is a field of the grid like any other, and each
/// vertex has cells of both sides around it. Linear elements on that mesh give the cotangent weights of its links.
struct SurfaceNet {
    struct Vertex {
        Index3 cell{};
        Vector3 position{}, normal{};  ///< The normal points outwards.
        double area = 0;               ///< With any symmetry, like the weights.
        Interface sides{};
    };
    struct Link {
        std::uint32_t other = 0;
        std::uint32_t direction = 0;  ///< Its place in link_offsets().
        double weight = 0;            ///< The width of the face between the two vertices, over their distance.
    };

    std::vector<Vertex> vertices;  ///< In the order of their cells.
    /// The corners of triangles, anticlockwise from outside; in 2D the ends of segments, and in 1D the vertices.
    std::vector<std::uint32_t> elements;
    std::vector<Link> links;
    std::vector<std::size_t> link_starts;  ///< By vertex, and last their count.
    /// The share of the edge that has another part within a cell of it, and a position there.
    double thin_share = 0;
    Vector3 thin_position{};

    [[nodiscard]] std::span<const Link> links_of(std::size_t vertex) const {
        return std::span(links).subspan(link_starts[vertex], link_starts[vertex + 1] - link_starts[vertex]);
    }
};

/// The flat index of the point that holds a vertex's values.
inline std::size_t index_on_device(const Problem& problem, const SurfaceNet::Vertex& vertex, std::size_t number) {
    return problem.locations.box ? number : flat_index(vertex.cell, problem.grid.points);
}

/// From a vertex's cell to those of the vertices that it may be linked with.
std::vector<Offset> link_offsets(std::size_t dimensions);

/// 2 pi r or 4 pi r^2 under a symmetry, and else 1.
double radial_weight(Symmetry symmetry, double radius);

/// Keeps the nets that have been built, for a problem and its copies.
class SurfaceNets {
public:
    /// The problem's inputs must have their samples.
    static std::shared_ptr<const SurfaceNet> of(const Problem& problem, std::size_t wall);

private:
    std::mutex mutex_;
    std::map<std::size_t, std::pair<std::uint64_t, std::shared_ptr<const SurfaceNet>>> latest_;  ///< By wall.
};

}  // namespace dapple
