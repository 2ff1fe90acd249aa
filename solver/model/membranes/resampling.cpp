#include "solver/model/membranes/resampling.hpp"

#include <algorithm>
#include "solver/model/local/interpolation.hpp"
#include "solver/model/membranes/side_links.hpp"

namespace dapple {
namespace {

/// A species on a net, anywhere near it.
class SurfaceInterpolation {
public:
    SurfaceInterpolation(const Grid& grid, const SurfaceNet& net, std::vector<double> values)
        : grid_(grid), net_(net), values_(std::move(values)) {}

    // The plane that fits the vertices around best, within their range.
    [[nodiscard]] double at(const SurfaceNet::Vertex& target) const {
        const Vector3 spacings = spacings_of(grid_);
        std::vector<std::tuple<double, Vector3, double>> near;  // weights, ways in spacings, and values
        double weights = 0, mean = 0;
        Vector3 centre{};
        for (const std::size_t vertex : vertices_near(target.position)) {
            const SurfaceNet::Vertex& own = net_.vertices[vertex];
            Vector3 way = way_between(grid_, target.position, own.position);
            const double weight =
                std::exp(-2 * (way / spacings).dot(way / spacings)) * std::max(own.normal.dot(target.normal), 1e-6);
            way = (way - way.dot(target.normal) * target.normal) / spacings;
            near.emplace_back(weight, way, values_[vertex]);
            weights += weight, mean += weight * values_[vertex], centre += weight * way;
        }
        if (near.empty()) throw InputError("a surface has a part that the other grid does not see");
        mean /= weights, centre = 1 / weights * centre;
        constexpr double ridge = 1e-6;  // for the directions in which the vertices do not spread
        std::array<Vector3, 3> matrix{{{{ridge, 0, 0}}, {{0, ridge, 0}}, {{0, 0, ridge}}}};
        Vector3 right{};
        Interval range = Interval::of(mean);
        for (const auto& [weight, way, value] : near) {
            const Vector3 arm = way - centre;
            for (std::size_t row = 0; row < 3; ++row) matrix.at(row) += weight / weights * arm[row] * arm;
            right += weight / weights * (value - mean) * arm;
            range = hull(range, Interval::of(value));
        }
        const auto& [a, b, c] = matrix;
        const Vector3 slope = Vector3{{right.dot(b.cross(c)), right.dot(c.cross(a)), right.dot(a.cross(b))}};
        return std::clamp(mean - slope.dot(centre) / a.dot(b.cross(c)), range.low, range.high);
    }

private:
    [[nodiscard]] std::vector<std::size_t> vertices_near(const Vector3& position) const {
        const Position place = place_at(grid_, position);
        Box around;
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) around.extent.at(axis) = 5;
        const auto index_of = [&](const SurfaceNet::Vertex& own) { return flat_index(own.cell, grid_.points); };
        std::vector<std::size_t> found;
        each_point(around, [&](const Index3& step) {
            Offset offset{};
            for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
                offset.at(axis) = static_cast<int>(std::floor(place.at(axis))) + static_cast<int>(step.at(axis)) - 2;
            const std::optional<Index3> cell = cell_beside(grid_, {}, offset);
            if (!cell) return;
            const auto own = std::ranges::lower_bound(net_.vertices, flat_index(*cell, grid_.points), {}, index_of);
            if (own != net_.vertices.end() && own->cell == *cell)
                found.push_back(static_cast<std::size_t>(own - net_.vertices.begin()));
        });
        return found;
    }

    const Grid& grid_;
    const SurfaceNet& net_;
    std::vector<double> values_;
};

}  // namespace

HostField<double> resample_in_location(const HostField<double>& field, const Index3& box_points, const Problem& problem,
                                       const Location& location) {
    if (!location.is_surface) return interpolate_locally(field, view_of_region(problem, location.region));
    const bool is_listed = problem.box().dimensions > 1 && field.points()[1] == 1;
    Problem source = problem;
    source.grid = problem.box();
    if (box_points[1] > 1 || !is_listed) source.grid.points = box_points;
    source.locations.box.reset();
    source.locations.nets = std::make_shared<SurfaceNets>();
    const std::shared_ptr<const SurfaceNet> from = SurfaceNets::of(source, location.region),
                                            to = SurfaceNets::of(problem, location.region);
    if (is_listed && field.points()[0] != from->vertices.size())
        throw InputError("a run on a surface alone can start another only with the same shape and domain.points");
    std::vector<double> values;
    HostField<double>::Cursor cursor(field);
    for (const SurfaceNet::Vertex& vertex : from->vertices)
        values.push_back(cursor(is_listed ? Index3{values.size(), 0, 0} : vertex.cell));
    const SurfaceInterpolation interpolation(source.grid, *from, values);
    HostField<double> result(problem.grid.points, field.budget());
    for (std::size_t i = 0; i < to->vertices.size(); ++i) {
        const double value = source.grid.points == problem.box().points ? values[i] : interpolation.at(to->vertices[i]);
        result.write({problem.locations.box ? Index3{i, 0, 0} : to->vertices[i].cell}, std::array{value});
    }
    return result;
}

}  // namespace dapple
