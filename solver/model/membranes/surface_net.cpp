#include "solver/model/membranes/surface_net.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include "solver/model/identity.hpp"
#include "solver/model/local/pixel_edge.hpp"
#include "solver/model/membranes/crossings.hpp"
#include "solver/model/membranes/surface_elements.hpp"
#include "solver/support/hash.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

constexpr std::size_t vertices_per_thread = 2048;

/// Each crossing joins the vertices around its line into a facet: a quadrilateral, a segment in 2D, or a point.
class NetBuilder {
public:
    NetBuilder(const Problem& problem, std::size_t wall)
        : view_(view_of_region(problem, wall)),
          grid_(view_.grid),
          spacings_(spacings_of(grid_)),
          corners_(std::size_t{1} << (grid_.dimensions - 1)),
          crossings_(find_crossings(problem, view_, wall)) {}

    SurfaceNet build() {
        join_crossings();
        place_vertices();
        if (grid_.dimensions > 1) find_mask(view_) ? smooth_staircase() : even_out();
        find_normals();
        find_thin_parts();
        std::vector<std::uint32_t> facets;
        for (std::size_t number = 0; number < crossings_.all.size(); ++number) {
            if (!lies_in_wall(crossings_.all[number])) std::ranges::copy(facet(number), std::back_inserter(facets));
        }
        measure_elements(grid_, view_.symmetry, facets, net_);
        return std::move(net_);
    }

private:
    [[nodiscard]] std::span<const std::uint32_t> facet(std::size_t crossing) const {
        return std::span(facets_).subspan(crossing * corners_, corners_);
    }
    [[nodiscard]] std::span<const std::uint32_t> crossings_of(std::size_t vertex) const {
        return std::span(around_).subspan(around_starts_[vertex], around_starts_[vertex + 1] - around_starts_[vertex]);
    }
    [[nodiscard]] Vector3 way(const Vector3& from, const Vector3& to) const { return way_between(grid_, from, to); }
    [[nodiscard]] Vector3 position_at(const Position& place) const {
        return position_of(grid_, {}) + Vector3{place} * spacings_;
    }

    /// A bit for each axis whose wall holds the line.
    [[nodiscard]] unsigned walls_of(const Crossing& crossing) const {
        unsigned walls = 0;
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            if (axis != crossing.axis && grid_.has_walls(axis) && crossing.start[axis] % (grid_.points[axis] + 1) == 0)
                walls |= 1U << axis;
        }
        return walls;
    }
    [[nodiscard]] bool lies_in_wall(const Crossing& crossing) const { return walls_of(crossing) != 0; }

    /// The half cells beside a wall count with the next ones.
    [[nodiscard]] Index3 cell_at_corner(const Crossing& crossing, std::size_t corner) const {
        Index3 back{};
        if (grid_.dimensions == 2) back.at(1U - crossing.axis) = corner == crossing.axis ? 1 : 0;
        if (grid_.dimensions == 3) {
            back.at((crossing.axis + 1U) % 3) = corner == 1 || corner == 2 ? 1 : 0;
            back.at((crossing.axis + 2U) % 3) = corner >= 2 ? 1 : 0;
        }
        Index3 cell{};
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            const std::size_t count = grid_.points[axis], start = crossing.start[axis];
            cell[axis] = grid_.has_walls(axis) ? std::min(std::max(start, back[axis] + 1) - back[axis] - 1, count - 2)
                                               : (start + count - back[axis]) % count;
        }
        return cell;
    }

    void join_crossings() {
        const std::vector<Crossing>& all = crossings_.all;
        std::vector<std::pair<std::size_t, std::uint32_t>> corners(all.size() * corners_);
        if (corners.size() >= UINT32_MAX) throw InputError("a surface has too many vertices; use fewer points");
        parallel_for(corners.size(), 1 << 14, [&](std::size_t first, std::size_t end) {
            for (std::size_t i = first; i < end; ++i) {
                const Crossing& own = all[i / corners_];
                const std::size_t corner = own.starts_inside ? i % corners_ : corners_ - 1 - i % corners_;
                corners[i] = {flat_index(cell_at_corner(own, corner), grid_.points), static_cast<std::uint32_t>(i)};
            }
        });
        std::sort(corners.begin(), corners.end());
        facets_.resize(corners.size());
        for (std::size_t i = 0; i < corners.size(); ++i) {
            const auto [flat, corner] = corners[i];
            if (i == 0 || flat != corners[i - 1].first) {
                const auto [columns, rows, planes] = grid_.points;
                net_.vertices.push_back({{flat % columns, flat / columns % rows, flat / columns / rows}});
                around_starts_.push_back(i);
            }
            facets_[corner] = static_cast<std::uint32_t>(net_.vertices.size() - 1);
            around_.push_back(static_cast<std::uint32_t>(corner / corners_));
        }
        around_starts_.push_back(corners.size());
    }

    template <class Work>
    void each_vertex(const Work& work) {
        parallel_for(net_.vertices.size(), vertices_per_thread, [&](std::size_t first, std::size_t end) {
            for (; first < end; ++first) work(first);
        });
    }

    /// Calls `work(finder, vertex, its number)`.
    template <class Work>
    void probe_each_vertex(const Work& work) {
        parallel_for(net_.vertices.size(), vertices_per_thread, [&](std::size_t first, std::size_t end) {
            EdgeFinder finder(view_);
            for (; first < end; ++first) work(finder, net_.vertices[first], first);
        });
    }

    // At the mean of its crossings. Where the edge meets a wall of the box, only of those that lie in the wall.
    void place_vertices() {
        walls_.resize(net_.vertices.size());
        each_vertex([&](std::size_t number) {
            SurfaceNet::Vertex& vertex = net_.vertices[number];
            const auto depth = [&](std::uint32_t own) { return std::popcount(walls_of(crossings_.all[own])); };
            const std::span<const std::uint32_t> around = crossings_of(number);
            const int deepest = depth(std::ranges::max(around, {}, depth));
            const Vector3 centre = position_of(grid_, vertex.cell);
            Vector3 sum{};
            double count = 0;
            std::ptrdiff_t most_votes = 0;
            for (const std::uint32_t own : around) {
                const Crossing& crossing = crossings_.all[own];
                const auto agrees = [&](std::uint32_t other) { return crossings_.all[other].sides == crossing.sides; };
                if (const auto votes = std::ranges::count_if(around, agrees); votes > most_votes)
                    most_votes = votes, vertex.sides = crossing.sides;
                if (depth(own) < deepest) continue;
                walls_[number] |= static_cast<std::uint8_t>(walls_of(crossing));
                sum += way(centre, position_at(crossing.place)), ++count;
            }
            vertex.position = centre + 1 / count * sum;
        });
    }

    /// Without what would take a vertex off its wall.
    [[nodiscard]] Vector3 along_walls(Vector3 move, std::size_t vertex) const {
        for (std::size_t axis = 0; axis < 3; ++axis) move[axis] = (walls_[vertex] >> axis & 1U) != 0 ? 0 : move[axis];
        return move;
    }

    /// Each vertex goes a share of the way to the mean of its facets. One in a wall heeds only the others there.
    void relax(double share) {
        std::vector<Vector3> moves(net_.vertices.size());
        each_vertex([&](std::size_t number) {
            double count = 0;
            for (const std::uint32_t crossing : crossings_of(number)) {
                if (walls_[number] != 0 && lies_in_wall(crossings_.all[crossing])) continue;
                for (const std::uint32_t other : facet(crossing)) {
                    if ((walls_[other] & walls_[number]) != walls_[number]) continue;
                    moves[number] += way(net_.vertices[number].position, net_.vertices[other].position), ++count;
                }
            }
            if (count > 0) moves[number] = share / count * along_walls(moves[number], number);
        });
        each_vertex([&](std::size_t number) { net_.vertices[number].position += moves[number]; });
    }

    void find_normals() {
        each_vertex([&](std::size_t number) {
            SurfaceNet::Vertex& vertex = net_.vertices[number];
            Vector3 sum{}, of_lattice{};
            for (const std::uint32_t own : crossings_of(number)) {
                const Crossing& crossing = crossings_.all[own];
                const auto side = [&](std::size_t from, std::size_t to) {
                    return way(net_.vertices[facet(own)[from]].position, net_.vertices[facet(own)[to]].position);
                };
                of_lattice[crossing.axis] += (crossing.starts_inside ? 1 : -1) / spacings_[crossing.axis];
                if (grid_.dimensions == 2) sum += side(0, 1).cross({{0, 0, 1}});
                if (grid_.dimensions == 3) sum += side(0, 2).cross(side(1, 3));
            }
            vertex.normal = (sum.length() > 0 ? sum : of_lattice).unit();
        });
    }

    /// The width of a cell in a direction.
    [[nodiscard]] double width_along(const Vector3& direction) const {
        const Vector3 parts = direction * spacings_;
        return std::abs(parts[0]) + std::abs(parts[1]) + std::abs(parts[2]);
    }

    void project() {
        constexpr double accuracy = 1e-6;
        find_normals();
        probe_each_vertex([&](EdgeFinder& finder, SurfaceNet::Vertex& vertex, std::size_t number) {
            const Vector3 direction = along_walls(vertex.normal, number).unit();
            const Position start = place_at(grid_, vertex.position);
            const bool is_inside = finder.is_inside(start);
            for (const double reach : {0.125, 0.5}) {
                const Position end = place_at(
                    grid_, vertex.position + (is_inside ? reach : -reach) * width_along(direction) * direction);
                if (finder.is_inside(end) == is_inside) continue;
                vertex.position = position_at(is_inside ? finder.edge_between(start, end, accuracy)
                                                        : finder.edge_between(end, start, accuracy));
                break;
            }
        });
    }

    /// Vertices that lie close together would make diffusion stiff.
    void even_out() {
        relax(1), project();
        relax(1), project();
    }

    // A step forwards and one back remove the pixels' steps, and hardly shrink what is smooth (Taubin 1995).
    void smooth_staircase() {
        constexpr double share = 0.95, rounds_per_pixel = 16, most_rounds = 2000;
        const Index3& pixels = view_.inputs[find_mask(view_).value()].samples.values->points();
        double pixel = 1;
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
            pixel = std::max(pixel, static_cast<double>(grid_.points[axis]) / static_cast<double>(pixels[axis]));
        for (double round = std::min(rounds_per_pixel * std::pow(pixel, 4), most_rounds); round > 0; --round)
            relax(share), relax(-share);
    }

    void find_thin_parts() {
        constexpr double reach = 0.95;
        std::vector<std::uint8_t> is_thin(net_.vertices.size());
        probe_each_vertex([&](EdgeFinder& finder, const SurfaceNet::Vertex& vertex, std::size_t number) {
            const Vector3 step = reach * width_along(vertex.normal) * vertex.normal;
            const auto is_wrong = [&](const Vector3& position, bool is_meant_inside) {
                const Position place = place_at(grid_, position);
                return finder.in_box(place) == place && finder.is_inside(place) != is_meant_inside;
            };
            is_thin[number] =
                step.length() == 0 || is_wrong(vertex.position - step, true) || is_wrong(vertex.position + step, false)
                    ? 1
                    : 0;
        });
        const std::vector<Position>& unseen = crossings_.unseen;
        const auto thin = static_cast<double>(std::accumulate(is_thin.begin(), is_thin.end(), unseen.size()));
        if (thin == 0) return;
        net_.thin_share = thin / static_cast<double>(is_thin.size() + unseen.size());
        const auto first = static_cast<std::size_t>(std::ranges::find(is_thin, 1) - is_thin.begin());
        net_.thin_position = first < is_thin.size() ? net_.vertices[first].position : position_at(unseen[0]);
    }

    const Problem view_;
    const Grid& grid_;
    const Vector3 spacings_;
    const std::size_t corners_;  ///< Of a facet.
    const Crossings crossings_;
    SurfaceNet net_;
    std::vector<std::uint32_t> facets_;  ///< By crossing and corner. Beside a wall of the box, corners may repeat.
    std::vector<std::uint32_t> around_;  ///< The crossings of each vertex.
    std::vector<std::size_t> around_starts_;
    std::vector<std::uint8_t> walls_;  ///< By vertex, a bit for each axis whose wall it lies in.
};

}  // namespace

std::vector<Offset> link_offsets(std::size_t dimensions) {
    std::vector<Offset> offsets;
    for (int code = 0; code < 27; ++code) {
        const Offset offset{code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1};
        const auto steps = static_cast<std::size_t>(3 - std::ranges::count(offset, 0));
        if (steps > 0 && steps < dimensions && (dimensions == 3 || offset[2] == 0)) offsets.push_back(offset);
    }
    return offsets;
}

double radial_weight(Symmetry symmetry, double radius) {
    return symmetry == Symmetry::none ? 1 : 2 * M_PI * radius * (symmetry == Symmetry::spherical ? 2 * radius : 1);
}

std::shared_ptr<const SurfaceNet> SurfaceNets::of(const Problem& problem, std::size_t wall) {
    const Grid& grid = problem.box();
    std::uint64_t key = 0;
    for (const NamedFormula& region : problem.locations.regions)
        key = hash_combine(key, meaning_hash(problem, region.formula));
    for (std::size_t axis = 0; axis < 3; ++axis) {
        for (const double number : {grid.spacing(axis), grid.size[axis], grid.origin[axis]})
            key = hash_combine(key, std::bit_cast<std::uint64_t>(number));
    }
    SurfaceNets& nets = *problem.locations.nets;
    const std::lock_guard lock(nets.mutex_);
    auto& [known, net] = nets.latest_[wall];
    if (!net || known != key) net = std::make_shared<const SurfaceNet>(NetBuilder(problem, wall).build()), known = key;
    return net;
}

}  // namespace dapple
