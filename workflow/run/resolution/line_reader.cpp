#include "workflow/run/resolution/line_reader.hpp"

namespace dapple {
namespace {

constexpr std::size_t longest_line = 1 << 14, small_state = 1 << 19, cheap_values = 1 << 12;

}  // namespace

LineReader::LineReader(Simulation& simulation, std::size_t staging_points)
    : simulation_(simulation), problem_(simulation.problem()), longest_(std::min(staging_points, longest_line)) {
    const std::size_t species = problem_.own_species().size();
    if (volume(problem_.grid.points) <= std::min(staging_points, small_state / species))
        whole_state_ = fetch({0, species}, {{}, problem_.grid.points});
}

std::size_t LineReader::length(std::size_t axis) const { return std::min(problem_.grid.points.at(axis), longest_); }

LineReader::Line LineReader::line_through(Index3 point, std::size_t axis) const {
    std::size_t& along = point.at(axis);
    along = std::min(along - std::min(along, length(axis) / 2), problem_.grid.points.at(axis) - length(axis));
    return {axis, point};
}

std::vector<std::byte> LineReader::fetch(Range species, const Box& box) {
    std::vector<NodeId> fields;
    for (std::size_t s = species.first; s < species.end(); ++s) fields.push_back(problem_.species[s].value);
    std::vector<std::byte> reals(fields.size() * volume(box.extent) * real_bytes(problem_.precision));
    simulation_.read(fields, box, reals);
    return reals;
}

std::span<const double> LineReader::read(const Line& line, std::size_t species) {
    const auto& [axis, first] = line;
    const std::size_t count = length(axis);
    std::vector<double>& values = lines_[{line, species}];
    const auto load = [&](std::size_t own, std::span<const std::byte> reals, std::size_t start, std::size_t stride) {
        std::vector<double>& loaded = lines_[{line, own}];
        loaded.resize(count);
        for (std::size_t i = 0; i < count; ++i) loaded[i] = load_real(reals, problem_.precision, start + i * stride);
    };
    if (!values.empty()) return values;
    if (!whole_state_.empty()) {
        const Index3& points = problem_.grid.points;
        load(species, whole_state_, species * volume(points) + flat_index(first, points),
             Index3{1, points[0], points[0] * points[1]}.at(axis));
        return values;
    }
    const std::size_t most = divide_up(cheap_values, count), lowest = round_down(species, most);
    const Range together{lowest, std::min(most, problem_.own_species().size() - lowest)};
    Box box{first};
    box.extent.at(axis) = count;
    const std::vector<std::byte> reals = fetch(together, box);
    for (std::size_t s = 0; s < together.count; ++s) load(lowest + s, reals, s * count, 1);
    return values;
}

}  // namespace dapple
