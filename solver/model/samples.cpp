#include "solver/model/samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "solver/errors.hpp"
#include "solver/hash.hpp"

namespace dapple {

Samples make_samples(const Index3& points, std::size_t most_values) {
    const double count =
        static_cast<double>(points[0]) * static_cast<double>(points[1]) * static_cast<double>(points[2]);
    if (count == 0 || count > static_cast<double>(most_values)) {
        throw InputError(fmt::format("holds {:g} values; the limit is from 1 to {}", count, most_values));
    }
    return Samples(points);
}

std::uint64_t checksum_of(const Samples& samples) {
    std::uint64_t hash = 0;
    for (const std::size_t count : samples.points()) hash = hash_combine(hash, count);
    for (const Box& box : samples.boxes()) {
        for (const double value : samples.read(box)) {
            if (!std::isfinite(value)) throw InputError("holds values that are not finite");
            hash = hash_combine(hash, std::bit_cast<std::uint64_t>(value));
        }
    }
    return hash;
}

InputSampler::InputSampler(const Input& input, const Grid& grid)
    : points_(input.samples->points()), grid_(grid), sample_(*input.samples) {}

double InputSampler::operator()(const Index3& point) {
    if (points_ == grid_.points) return sample_(point);
    Index3 below{};
    std::array<double, 3> beyond{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto count = static_cast<double>(points_.at(axis));
        const double centre = grid_.is_walled.at(axis) ? 0.5 : 0;
        double place =
            (static_cast<double>(point.at(axis)) + centre) * count / static_cast<double>(grid_.points.at(axis)) -
            centre;
        if (grid_.is_walled.at(axis)) place = std::clamp(place, 0.0, count - 1);
        below.at(axis) = static_cast<std::size_t>(place);
        beyond.at(axis) = place - std::floor(place);
    }
    const auto interpolate = [&](std::size_t axis, Index3 corner, auto&& inner) {
        const double low = inner(corner);
        corner.at(axis) = (corner.at(axis) + 1) % points_.at(axis);
        return beyond.at(axis) == 0 ? low : std::lerp(low, inner(corner), beyond.at(axis));
    };
    const auto along_x = [&](const Index3& corner) { return interpolate(0, corner, sample_); };
    return interpolate(2, below, [&](const Index3& corner) { return interpolate(1, corner, along_x); });
}

}  // namespace dapple
