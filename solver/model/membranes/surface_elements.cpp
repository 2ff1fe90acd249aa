#include "solver/model/membranes/surface_elements.hpp"

#include <algorithm>

namespace dapple {
namespace {

class ElementMeasures {
public:
    ElementMeasures(const Grid& grid, Symmetry symmetry, SurfaceNet& net)
        : grid_(grid), symmetry_(symmetry), net_(net), vertices_(net.vertices) {
        for (const Offset& offset : link_offsets(grid.dimensions)) directions_.at(code_of(offset)) = count_++;
        slots_.resize(vertices_.size() * count_);
    }

    void add_point(std::uint32_t vertex) {
        vertices_[vertex].area = radial_weight(symmetry_, vertices_[vertex].position[0]);
        net_.elements.push_back(vertex);
    }

    void add_segment(std::uint32_t a, std::uint32_t b) {
        const double length = way(a, b).length();
        if (length == 0) return;
        const auto weight_at = [&](double share) {
            return radial_weight(symmetry_, vertices_[a].position[0] + share * way(a, b)[0]);
        };
        link(a, b, weight_at(0.5) / length);
        vertices_[a].area += weight_at(0.25) * length / 2, vertices_[b].area += weight_at(0.75) * length / 2;
        net_.elements.insert(net_.elements.end(), {a, b});
    }

    /// Delaunay's diagonal is the one whose weight is not negative.
    void add_quadrilateral(std::uint32_t a, std::uint32_t b, std::uint32_t c, std::uint32_t d) {
        if (cotangent(b, c, a) + cotangent(d, a, c) >= cotangent(a, b, d) + cotangent(c, d, b))
            return add_triangle({a, b, c}), add_triangle({a, c, d});
        add_triangle({a, b, d}), add_triangle({b, c, d});
    }

    void finish() {
        for (std::size_t i = 0; i < slots_.size(); ++i) {
            if (i % count_ == 0) net_.link_starts.push_back(net_.links.size());
            if (slots_[i].weight != 0) net_.links.push_back(slots_[i]);
        }
        net_.link_starts.resize(vertices_.size() + 1, net_.links.size());
        lend_areas();
    }

private:
    static std::size_t code_of(const Offset& offset) {
        const int code = offset[0] + 3 * offset[1] + 9 * offset[2] + 13;
        return static_cast<std::size_t>(code);
    }

    [[nodiscard]] Vector3 way(std::uint32_t from, std::uint32_t to) const {
        return way_between(grid_, vertices_[from].position, vertices_[to].position);
    }

    /// Of the angle at the first; bounded, for a triangle that has hardly an area.
    [[nodiscard]] double cotangent(std::uint32_t at, std::uint32_t first, std::uint32_t second) const {
        constexpr double steepest = 100;
        const Vector3 u = way(at, first), v = way(at, second);
        const double sine = u.cross(v).length();
        return sine > 0 ? std::clamp(u.dot(v) / sine, -steepest, steepest) : 0;
    }

    void link(std::uint32_t a, std::uint32_t b, double weight) {
        for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
            Offset offset{};
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const std::size_t own = vertices_[from].cell[axis], other = vertices_[to].cell[axis];
                offset[axis] = own == other ? 0 : (own + 1) % grid_.points[axis] == other ? 1 : -1;
            }
            const std::uint32_t direction = directions_.at(code_of(offset));
            SurfaceNet::Link& slot = slots_[from * count_ + direction];
            slot = {to, direction, slot.weight + weight};
        }
    }

    // The areas are Voronoi's, with which a quadratic has its Laplacian at every vertex.
    void add_triangle(const std::array<std::uint32_t, 3>& corners) {
        if (way(corners[0], corners[1]).cross(way(corners[0], corners[2])).length() == 0) return;
        for (std::size_t i = 0; i < 3; ++i) {
            const std::uint32_t a = corners.at((i + 1) % 3), b = corners.at((i + 2) % 3);
            const double weight = cotangent(corners.at(i), a, b) / 2, area = weight * way(a, b).dot(way(a, b)) / 4;
            link(a, b, weight);
            vertices_[a].area += area, vertices_[b].area += area;
        }
        net_.elements.insert(net_.elements.end(), corners.begin(), corners.end());
    }

    // A small vertex would limit the step, so its neighbours give it area, as they give volume to a sliver. What they
    // cannot spare they pass on in the next round.
    void lend_areas() {
        constexpr int rounds = 24;
        double curvature = 0;
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) curvature += 4 / std::pow(grid_.spacing(axis), 2);
        std::vector<double> least(vertices_.size());
        for (std::size_t i = 0; i < least.size(); ++i) {
            for (const SurfaceNet::Link& own : net_.links_of(i)) least[i] += own.weight + std::abs(own.weight);
            least[i] /= membrane_stiffness * curvature;
        }
        for (int round = 0; round < rounds; ++round) {
            std::vector<std::pair<std::size_t, double>> gains;
            for (std::size_t i = 0; i < least.size(); ++i) {
                const double need = least[i] - vertices_[i].area;
                if (need <= 1e-6 * least[i] || net_.links_of(i).empty()) continue;
                const auto share_of = [&](const SurfaceNet::Link& own) {
                    return std::max(vertices_[own.other].area - least[own.other], 0.0) + 0.01 * least[own.other];
                };
                double shares = 0;
                for (const SurfaceNet::Link& own : net_.links_of(i)) shares += share_of(own);
                if (!(shares > 0)) continue;
                for (const SurfaceNet::Link& own : net_.links_of(i))
                    gains.emplace_back(own.other, -need * share_of(own) / shares);
                gains.emplace_back(i, need);
            }
            if (gains.empty()) break;
            for (const auto& [vertex, gain] : gains) vertices_[vertex].area += gain;
        }
        // One that belongs to no element still has its cell, so it needs some area.
        const double trace = 1e-6 * std::pow(curvature, (1 - static_cast<double>(grid_.dimensions)) / 2);
        for (std::size_t i = 0; i < least.size(); ++i) {
            double& area = vertices_[i].area;
            area = std::max(area, least[i]);
            if (area == 0) area = trace * radial_weight(symmetry_, grid_.spacing(0));
        }
    }

    const Grid& grid_;
    Symmetry symmetry_;
    SurfaceNet& net_;
    std::vector<SurfaceNet::Vertex>& vertices_;
    std::array<std::uint32_t, 27> directions_{};  ///< By code_of().
    std::uint32_t count_ = 0;                     ///< Of the directions.
    std::vector<SurfaceNet::Link> slots_;         ///< By vertex and direction.
};

}  // namespace

void measure_elements(const Grid& grid, Symmetry symmetry, const std::vector<std::uint32_t>& facets, SurfaceNet& net) {
    ElementMeasures measures(grid, symmetry, net);
    for (std::size_t i = 0; i < facets.size(); i += std::size_t{1} << (grid.dimensions - 1)) {
        if (grid.dimensions == 1) measures.add_point(facets[i]);
        if (grid.dimensions == 2) measures.add_segment(facets[i], facets[i + 1]);
        if (grid.dimensions == 3) measures.add_quadrilateral(facets[i], facets[i + 1], facets[i + 2], facets[i + 3]);
    }
    measures.finish();
}

}  // namespace dapple
