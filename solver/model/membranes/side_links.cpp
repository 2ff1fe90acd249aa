#include "solver/model/membranes/side_links.hpp"

#include <algorithm>
#include <bit>
#include "solver/model/membranes/crossings.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

class SideLinker {
public:
    SideLinker(const SurfaceNet& net, std::size_t wall, std::size_t region, const Problem& view,
               const Geometry& geometry)
        : net_(net),
          region_(region),
          view_(view),
          grid_(view.grid),
          geometry_(geometry),
          fields_(view),
          spacings_(spacings_of(grid_)),
          corners_(std::size_t{1} << grid_.dimensions),
          sign_(lies_within(region, wall) ? 1 : -1),
          links_(net.vertices.size()) {}

    std::vector<SideLink> link() {
        parallel_for(links_.size(), 2048, [&](std::size_t first, std::size_t end) {
            EdgeFinder finder(view_);
            for (; first < end; ++first) place_probe(finder, net_.vertices[first], links_[first]);
        });
        share_out();
        return std::move(links_);
    }

private:
    [[nodiscard]] Index3 corner_of(const SurfaceNet::Vertex& vertex, std::size_t corner) const {
        return cell_beside(grid_, vertex.cell, corner_offset(corner)).value();
    }

    [[nodiscard]] double aperture(const Index3& cell, std::size_t axis, int side) const {
        if (side > 0) return geometry_.value(fields_.aperture(axis), cell);
        const std::optional<Index3> other = cell_beside(grid_, cell, Face{{}, axis, -1}.other());
        return other ? geometry_.value(fields_.aperture(axis), *other)
                     : geometry_.value(fields_.number_of({GeometryField::Quantity::aperture, axis, 0, true}), cell);
    }

    [[nodiscard]] bool has_open_faces(const SurfaceNet::Vertex& vertex, unsigned corners, std::size_t axis,
                                      int side) const {
        for (std::size_t corner = 0; corner < corners_; ++corner) {
            const Index3 cell = corner_of(vertex, corner);
            if ((corners >> corner & 1U) != 0 &&
                (!cell_beside(grid_, cell, Face{{}, axis, side}.other()) || aperture(cell, axis, side) == 0))
                return false;
        }
        return true;
    }

    // A probe at less than half a spacing would make a fast exchange stiffer than diffusion.
    void place_probe(EdgeFinder& finder, const SurfaceNet::Vertex& vertex, SideLink& link) const {
        constexpr double wanted_depth = 0.6, least_depth = 0.3;
        if (!vertex.sides.touches({region_})) return;
        unsigned with_volume = 0;
        for (std::size_t corner = 0; corner < corners_; ++corner) {
            const Index3 cell = corner_of(vertex, corner);
            if (!geometry_.is_inside(cell)) continue;
            with_volume |= 1U << corner;
            if (finder.is_inside(place_of_point(cell))) link.corners |= 1U << corner;
        }
        if (link.corners == 0) link.corners = with_volume;
        if (link.corners == 0) return;
        Vector3 to_vertex{};
        for (std::size_t corner = 0; corner < corners_; ++corner) {
            if ((link.corners >> corner & 1U) != 0)
                to_vertex += 1.0 / std::popcount(link.corners) *
                             way_between(grid_, position_of(grid_, corner_of(vertex, corner)), vertex.position);
        }
        const bool passes_through = !vertex.sides.touches({region_, true});
        const Vector3 normal = sign_ * vertex.normal;
        const double spacing = (normal * spacings_).length();
        const double depth = passes_through ? 0 : std::max(to_vertex.dot(normal), wanted_depth * spacing);
        link.shift = (to_vertex - depth * normal) / spacings_;
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            double& own = link.shift[axis];
            own = has_open_faces(vertex, link.corners, axis, own < 0 ? -1 : 1) ? std::clamp(own, -1.0, 1.0) : 0;
        }
        if (!passes_through)
            link.depth = std::max((to_vertex - link.shift * spacings_).dot(normal), least_depth * spacing);
    }

    /// The part of a vertex's area that goes to one cell.
    struct Portion {
        std::size_t vertex, corner, cell;
        double nearness;
    };

    /// Also gives the area of the edge in each of their cells, up to a factor.
    std::vector<Portion> find_portions(std::vector<double>& areas) const {
        std::vector<Portion> portions;
        std::unordered_map<std::size_t, std::size_t> numbers;
        std::vector<std::pair<Index3, Vector3>> cells;  // each with the sum of its vertices' normals
        for (std::size_t i = 0; i < links_.size(); ++i) {
            const SurfaceNet::Vertex& vertex = net_.vertices[i];
            for (std::size_t corner = 0; corner < corners_ && links_[i].depth > 0; ++corner) {
                const Index3 cell = corner_of(vertex, corner);
                if (!geometry_.is_inside(cell)) continue;
                const auto [entry, is_new] = numbers.try_emplace(flat_index(cell, grid_.points), cells.size());
                if (is_new) cells.emplace_back(cell, Vector3{});
                cells[entry->second].second += sign_ * vertex.normal;
                const Vector3 way = way_between(grid_, position_of(grid_, cell), vertex.position);
                const Vector3 along = (way - way.dot(vertex.normal) * vertex.normal) / spacings_;
                portions.push_back({i, corner, entry->second, std::exp(-2 * along.dot(along))});
            }
        }
        for (const auto& [cell, normals] : cells) {
            Vector3 closure{};  // the edge closes the cell, so its area as a vector is what the faces lack
            for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
                closure[axis] = (aperture(cell, axis, -1) - aperture(cell, axis, 1)) / spacings_[axis];
            const double trace = 1e-9 / spacings_[0];
            areas.push_back(std::max(closure.dot(normals.unit()), trace) *
                            radial_weight(view_.symmetry, position_of(grid_, cell)[0]));
        }
        return portions;
    }

    // Sinkhorn's scaling: each vertex gives its area exactly, and each cell's claim moves until it gets its own.
    void share_out() {
        constexpr int rounds = 40;
        std::vector<double> wanted;
        const std::vector<Portion> portions = find_portions(wanted);
        const double measure = cell_measure(grid_);
        std::vector<double> claims = wanted, sums(links_.size()), gotten(wanted.size());
        for (int round = 0; round <= rounds; ++round) {
            for (std::size_t cell = 0; cell < claims.size() && round > 0; ++cell)
                claims[cell] *= std::clamp(wanted[cell] * measure / gotten[cell], 0.5, 2.0);
            std::ranges::fill(sums, 0), std::ranges::fill(gotten, 0);
            for (const Portion& own : portions) sums[own.vertex] += own.nearness * claims[own.cell];
            for (const Portion& own : portions) {
                const double share = own.nearness * claims[own.cell] / sums[own.vertex];
                gotten[own.cell] += links_[own.vertex].shares[own.corner] = share * net_.vertices[own.vertex].area;
            }
        }
    }

    const SurfaceNet& net_;
    std::size_t region_;
    const Problem& view_;
    const Grid& grid_;
    const Geometry& geometry_;
    const GeometryFields fields_;
    const Vector3 spacings_;
    const std::size_t corners_;
    const double sign_;  ///< That makes the normals point out of the region.
    std::vector<SideLink> links_;
};

}  // namespace

std::optional<Index3> cell_beside(const Grid& grid, Index3 cell, const Offset& offset) {
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const auto count = static_cast<std::ptrdiff_t>(grid.points[axis]);
        const std::ptrdiff_t index = static_cast<std::ptrdiff_t>(cell[axis]) + offset[axis];
        if (grid.has_walls(axis) && (index < 0 || index >= count)) return std::nullopt;
        cell[axis] = static_cast<std::size_t>((index + count) % count);
    }
    return cell;
}

std::pair<double, Vector3> shallow_share(const SurfaceNet& net, std::size_t wall, std::size_t region,
                                         const Problem& view) {
    constexpr double reach = 0.95;
    EdgeFinder finder(view);
    double touching = 0, shallow = 0;
    Vector3 position{};
    for (const SurfaceNet::Vertex& vertex : net.vertices) {
        if (!vertex.sides.touches({region})) continue;
        const double depth = reach * (vertex.normal * spacings_of(view.grid)).length();
        const Position place =
            place_at(view.grid, vertex.position + (lies_within(region, wall) ? -depth : depth) * vertex.normal);
        ++touching;
        if (!finder.is_inside(place)) ++shallow, position = vertex.position;
    }
    return {shallow / std::max(touching, 1.0), position};
}

std::vector<SideLink> link_side(const SurfaceNet& net, std::size_t wall, std::size_t region, const Problem& view,
                                const Geometry& geometry) {
    return SideLinker(net, wall, region, view, geometry).link();
}

}  // namespace dapple
