#include "solver/stepping/state_scan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "solver/model/membranes/surface_net.hpp"

namespace dapple {

void each_state(const Problem& problem, const Plan& plan, Engine& engine, const StateVisitor& visit) {
    const std::size_t count = problem.species.size();
    std::vector<double> values(count);
    std::vector<std::byte> bytes(plan.buffers[plan.observation.staging].bytes);
    const std::shared_ptr<const SurfaceNet> listed =
        problem.locations.box ? SurfaceNets::of(problem, problem.species[0].location.region) : nullptr;
    for (const Box& box : tile(problem.grid.points, plan.observation.staging_points)) {
        engine.read(problem.formulas(&Species::value), box, 0, bytes);
        std::size_t next = 0;
        each_point(box, [&](const Index3& point) {
            for (std::size_t s = 0; s < count; ++s)
                values[s] = load_real(bytes, problem.precision, s * volume(box.extent) + next);
            ++next;
            visit(listed ? listed->vertices[point[0]].cell : point, values);
        });
    }
}

double coordinate_of(const Grid& grid, const Index3& point, std::size_t axis) {
    return grid.first_point(axis) + static_cast<double>(point.at(axis)) * grid.spacing(axis);
}

std::string describe_place(const Grid& grid, const Index3& point) {
    std::vector<std::string> parts;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        parts.push_back(fmt::format("{} = {:.6g}", axis_name(axis), coordinate_of(grid, point, axis)));
    return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace dapple
