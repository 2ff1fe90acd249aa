#include <fmt/format.h>
// A closed mesh as an input: its signed distance at the points of the grid.
#include <algorithm>
#include "solver/support/bounds.hpp"
#include "solver/support/parallel.hpp"
#include "workflow/inputs/file_field.hpp"
#include "workflow/inputs/mesh/triangle_mesh.hpp"

namespace dapple {
namespace {

using Corners = std::array<Vector3, 3>;

double squared_distance_to(const Corners& triangle, const Vector3& point) {
    const Vector3 normal = (triangle[1] - triangle[0]).cross(triangle[2] - triangle[0]);
    double to_edges = INFINITY;
    for (std::size_t i = 0; i < 3; ++i) {
        const Vector3 edge = triangle[(i + 1) % 3] - triangle[i], arm = point - triangle[i];
        if (edge.cross(arm).dot(normal) > 0) continue;
        const Vector3 rest = arm - std::clamp(arm.dot(edge) / edge.dot(edge), 0.0, 1.0) * edge;
        to_edges = std::min(to_edges, rest.dot(rest));
    }
    const double height = (point - triangle[0]).dot(normal);
    return std::isfinite(to_edges) ? to_edges : height * height / normal.dot(normal);
}

/// Boxes around halves of the triangles, and around halves of those.
class TriangleTree {
public:
    explicit TriangleTree(const TriangleMesh& mesh) {
        for (const auto& [a, b, c] : mesh.triangles)
            triangles_.push_back({mesh.points[a], mesh.points[b], mesh.points[c]});
        add_branch(0, triangles_.size());
    }

    /// `nearest` is a triangle to start from, and becomes the one that is found. Beyond `exact_within` it may be a
    /// little further than the nearest, since near the middle of a ball all are nearly as far.
    double distance(const Vector3& point, std::size_t& nearest, double exact_within) const {
        constexpr double slack = 0.99;
        double best = squared_distance_to(triangles_[nearest], point);
        std::array<std::size_t, 128> waiting{};
        for (std::size_t count = 1; count > 0;) {
            const std::size_t number = waiting[--count];
            const Branch& branch = branches_[number];
            if (branch.squared_distance(point) >= (best > exact_within * exact_within ? slack : 1) * best) continue;
            for (std::size_t i = branch.first; branch.second == 0 && i < branch.end; ++i) {
                if (const double own = squared_distance_to(triangles_[i], point); own < best) best = own, nearest = i;
            }
            if (branch.second == 0) continue;
            waiting[count++] = branch.second, waiting[count++] = number + 1;
        }
        return std::sqrt(best);
    }

private:
    struct Branch {
        Vector3 low, high;
        std::size_t first, end;
        std::size_t second = 0;  ///< Its second half; the first follows it. 0 if it has none.

        [[nodiscard]] double squared_distance(const Vector3& point) const {
            double sum = 0;
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const double gap = std::max(std::max(low[axis] - point[axis], point[axis] - high[axis]), 0.0);
                sum += gap * gap;
            }
            return sum;
        }
    };

    void add_branch(std::size_t first, std::size_t end) {
        constexpr std::size_t leaf_size = 4;
        const std::span own = std::span(triangles_).subspan(first, end - first);
        Branch branch{own[0][0], own[0][0], first, end};
        for (const Corners& triangle : own) {
            for (std::size_t i = 0; i < 9; ++i) {
                branch.low[i % 3] = std::min(branch.low[i % 3], triangle[i / 3][i % 3]);
                branch.high[i % 3] = std::max(branch.high[i % 3], triangle[i / 3][i % 3]);
            }
        }
        const std::size_t number = branches_.size();
        branches_.push_back(branch);
        if (own.size() <= leaf_size) return;
        const Vector3 sides = branch.high - branch.low;
        const auto axis = static_cast<std::size_t>(std::max_element(sides.begin(), sides.end()) - sides.begin());
        std::nth_element(own.begin(), own.begin() + std::ssize(own) / 2, own.end(),
                         [&](const Corners& a, const Corners& b) {
                             return a[0][axis] + a[1][axis] + a[2][axis] < b[0][axis] + b[1][axis] + b[2][axis];
                         });
        add_branch(first, first + own.size() / 2);
        branches_[number].second = branches_.size();
        add_branch(first + own.size() / 2, end);
    }

    std::vector<Corners> triangles_;
    std::vector<Branch> branches_;
};

/// For each row of the grid, the x at which it passes through the mesh, rising. Two triangles compute the side of
/// their common edge alike, so no row slips between them.
std::vector<std::vector<double>> crossings_of_rows(const TriangleMesh& mesh, const Grid& grid) {
    std::vector<std::vector<double>> rows(grid.points[1] * grid.points[2]);
    const Vector3 off_the_lattice = Vector3{{0, 1.414e-9, 1.732e-9}} * spacings_of(grid);
    for (const auto& corners : mesh.triangles) {
        Box covered;
        for (std::size_t axis = 1; axis < 3; ++axis) {
            const auto place = [&](std::size_t i) { return place_at(grid, mesh.points[corners.at(i)])[axis]; };
            const auto [low, high] = std::minmax({place(0), place(1), place(2)});
            const auto index = [&](double own) {
                return static_cast<std::size_t>(std::clamp(own, 0.0, static_cast<double>(grid.points[axis])));
            };
            covered.first[axis] = index(low), covered.extent[axis] = index(high + 2) - index(low);
        }
        each_point(covered, [&](const Index3& row) {
            const Vector3 line = position_of(grid, row) + off_the_lattice;
            double x = 0, sum = 0;
            int positive = 0;
            for (std::size_t i = 0; i < 3; ++i) {
                const std::uint32_t a = corners.at((i + 1) % 3), b = corners.at((i + 2) % 3);
                const double side = (mesh.points[std::min(a, b)] - line).cross(mesh.points[std::max(a, b)] - line)[0];
                const double weight = a < b ? side : -side;
                positive += (side > 0) == (a < b) ? 1 : 0;
                x += weight * mesh.points[corners.at(i)][0], sum += weight;
            }
            if (positive % 3 == 0 && sum != 0) rows[row[2] * grid.points[1] + row[1]].push_back(x / sum);
        });
    }
    for (std::vector<double>& row : rows) std::sort(row.begin(), row.end());
    return rows;
}

// A wall cuts a mesh cleanly, and one that reaches over both ends may be a lattice. Any other would meet nothing beyond
// a periodic face.
void check_mesh_in_box(const TriangleMesh& mesh, const Grid& grid) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        Bounds reach;
        for (const Vector3& point : mesh.points) reach.include(point[axis]);
        const double low = grid.origin.at(axis), high = low + grid.size.at(axis), slack = grid.spacing(axis) / 2;
        if (grid.has_walls(axis) || (reach.low < low - slack) == (reach.high > high + slack)) continue;
        throw InputError(
            fmt::format("reaches from {0} = {1:.6g} to {2:.6g}, and the periodic box from {3:.6g} to {4:.6g}. Set "
                        "domain.origin and domain.size to hold it, or give {0} walls that cut it",
                        axis_name(axis), reach.low, reach.high, low, high));
    }
}

}  // namespace

FileField read_mesh(const Path& path, const FieldRequest& request) {
    if (request.grid == nullptr) throw InputError("is a mesh, which has no pixels; give domain.size and domain.points");
    const Grid& grid = *request.grid;
    if (grid.dimensions != 3) throw InputError("is a mesh, which needs a domain of three dimensions");
    pick_component(1, request);
    const TriangleMesh mesh = read_closed_mesh(path);
    check_mesh_in_box(mesh, grid);
    const TriangleTree tree(mesh);
    const std::vector<std::vector<double>> crossings = crossings_of_rows(mesh, grid);
    const double exact_within = 3 * spacings_of(grid).length();
    FileField field(make_samples(grid.points, request.most_values));
    for (const Box& box : field.samples.boxes()) {
        std::vector<double> values(volume(box.extent));
        parallel_for(box.extent[1] * box.extent[2], 16, [&](std::size_t row, std::size_t end) {
            for (; row < end; ++row) {
                Index3 point{box.first[0], box.first[1] + row % box.extent[1], box.first[2] + row / box.extent[1]};
                const std::vector<double>& passed = crossings[point[2] * grid.points[1] + point[1]];
                std::size_t nearest = 0;
                for (std::size_t x = 0; x < box.extent[0]; ++x, ++point[0]) {
                    const Vector3 position = position_of(grid, point);
                    const bool is_inside = (std::ranges::lower_bound(passed, position[0]) - passed.begin()) % 2 == 1;
                    values[row * box.extent[0] + x] =
                        (is_inside ? -1 : 1) * tree.distance(position, nearest, exact_within);
                }
            }
        });
        field.samples.write(box, values);
    }
    field.is_selected = true, field.may_be_transposed = false;
    return field;
}

}  // namespace dapple
