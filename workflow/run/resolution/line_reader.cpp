#include "workflow/run/resolution/line_reader.hpp"

namespace dapple {
namespace {

constexpr std::size_t longest_line = 1 << 14, small_state = 1 << 19;

}  // namespace

LineReader::LineReader(Simulation& simulation, std::size_t staging_points)
    : simulation_(simulation), problem_(simulation.problem()), longest_(std::min(staging_points, longest_line)) {
    for (const Species& species : problem_.solved_species()) species_.push_back(species.value);
    if (volume(problem_.grid.points) <= std::min(staging_points, small_state / species_.size()))
        whole_state_ = fetch({{}, problem_.grid.points});
}

std::size_t LineReader::length(std::size_t axis) const { return std::min(problem_.grid.points.at(axis), longest_); }

LineReader::Line LineReader::line_through(Index3 point, std::size_t axis) const {
    std::size_t& along = point.at(axis);
    along = std::min(along - std::min(along, length(axis) / 2), problem_.grid.points.at(axis) - length(axis));
    return {axis, point};
}

std::vector<std::byte> LineReader::fetch(const Box& box) {
    std::vector<std::byte> reals(species_.size() * volume(box.extent) * real_bytes(problem_.precision));
    simulation_.read(species_, box, reals);
    return reals;
}

std::span<const double> LineReader::read(const Line& line, std::size_t species) {
    const auto& [axis, first] = line;
    const std::size_t count = length(axis);
    std::vector<double>& values = lines_[line];
    const auto load = [&](std::span<const std::byte> reals, const Index3& extent, std::size_t start,
                          std::size_t stride) {
        values.reserve(species_.size() * count);
        for (std::size_t s = 0; s < species_.size(); ++s, start += volume(extent)) {
            for (std::size_t i = 0; i < count; ++i)
                values.push_back(load_real(reals, problem_.precision, start + i * stride));
        }
    };
    if (values.empty() && whole_state_.empty()) {
        Box box{first};
        box.extent.at(axis) = count;
        load(fetch(box), box.extent, 0, 1);
    } else if (values.empty()) {
        const Index3& points = problem_.grid.points;
        load(whole_state_, points, flat_index(first, points), Index3{1, points[0], points[0] * points[1]}.at(axis));
    }
    return std::span(values).subspan(species * count, count);
}

}  // namespace dapple
