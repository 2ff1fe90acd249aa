#include "solver/model/host/samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "solver/support/errors.hpp"
#include "solver/support/hash.hpp"

namespace dapple {

namespace {

/// The samples along one axis. On a periodic one, indices beyond the ends go on in the next period.
class SampleLine {
public:
    SampleLine(const PlacedSamples& samples, const Grid& grid, std::size_t axis)
        : listed_(samples.positions.at(axis)),
          own_(grid),
          axis_(axis),
          count_(static_cast<std::ptrdiff_t>(samples.values->points().at(axis))),
          period_(count_) {
        own_.points.at(axis) = samples.values->points().at(axis);
        if (listed_.empty() || grid.has_walls(axis)) return;
        const double end = listed_[0] + grid.size.at(axis) - (listed_[1] - listed_[0]) / 1000;
        period_ = std::ranges::lower_bound(listed_, end) - listed_.begin();
    }

    [[nodiscard]] std::ptrdiff_t count() const { return count_; }
    [[nodiscard]] bool holds(std::ptrdiff_t j) const { return !own_.has_walls(axis_) || (j >= 0 && j < count_); }
    [[nodiscard]] std::size_t index(std::ptrdiff_t j) const { return static_cast<std::size_t>(j - turns(j) * period_); }

    [[nodiscard]] double position(std::ptrdiff_t j) const {
        const double shift = static_cast<double>(turns(j)) * own_.size.at(axis_);
        return shift + (listed_.empty() ? own_.first_point(axis_) + static_cast<double>(index(j)) * own_.spacing(axis_)
                                        : listed_[index(j)]);
    }

    /// Between the cells of j - 1 and j.
    [[nodiscard]] double edge(std::ptrdiff_t j) const {
        if (!holds(j - 1) || !holds(j)) return holds(j) ? -INFINITY : INFINITY;
        return (position(j - 1) + position(j)) / 2;
    }

    /// The last sample at or before a position, which may be one that it does not hold.
    [[nodiscard]] std::ptrdiff_t last_before(double place) const {
        if (listed_.empty()) return std::llround(std::floor((place - own_.first_point(axis_)) / own_.spacing(axis_)));
        std::ptrdiff_t j = std::ranges::upper_bound(listed_, place) - listed_.begin() - 1;
        while (holds(j) && position(j) > place) --j;
        while (holds(j + 1) && position(j + 1) <= place) ++j;
        return j;
    }

private:
    [[nodiscard]] std::ptrdiff_t turns(std::ptrdiff_t j) const {
        return j < 0 ? -((-j - 1) / period_ + 1) : j < count_ ? 0 : (j - count_) / period_ + 1;
    }

    const std::vector<double>& listed_;
    Grid own_;
    std::size_t axis_;
    std::ptrdiff_t count_, period_;
};

/// The gentler of the slopes to the neighbours. A last sample has one only if it lies on the wall or beyond.
double limited_slope(const SampleLine& line, const std::vector<double>& values, std::ptrdiff_t j,
                     const Interval& domain) {
    const auto slope_to = [&](std::ptrdiff_t other) {
        return (values[line.index(other)] - values[line.index(j)]) / (line.position(other) - line.position(j));
    };
    if (!line.holds(j - 1) || !line.holds(j + 1)) {
        const std::ptrdiff_t inner = line.holds(j + 1) ? j + 1 : j - 1;
        const double depth = inner > j ? line.position(j) - domain.low : domain.high - line.position(j);
        return depth < std::abs(line.position(inner) - line.position(j)) / 100 ? slope_to(inner) : 0;
    }
    const double before = slope_to(j - 1), after = slope_to(j + 1);
    return (before < 0) != (after < 0) ? 0 : std::abs(before) < std::abs(after) ? before : after;
}

std::vector<double> cell_averages(const SampleLine& line, const std::vector<double>& values, const Grid& grid,
                                  std::size_t axis) {
    const Interval domain{grid.origin.at(axis), grid.origin.at(axis) + grid.size.at(axis)};
    std::vector<double> averages;
    for (std::size_t point = 0; point < grid.points.at(axis); ++point) {
        const Interval cell = Interval::around(grid.first_point(axis) + static_cast<double>(point) * grid.spacing(axis),
                                               grid.spacing(axis) / 2);
        std::ptrdiff_t j = line.last_before(cell.low);
        if (!line.holds(j)) ++j;
        // Summed as differences, so that a plateau stays exact.
        std::optional<double> base;
        double sum = 0;
        for (; line.holds(j) && line.edge(j) < cell.high; ++j) {
            const Interval part{std::max(cell.low, line.edge(j)), std::min(cell.high, line.edge(j + 1))};
            if (part.high - part.low < 1e-12 * cell.width()) continue;
            const double value =
                values[line.index(j)] + limited_slope(line, values, j, domain) * (part.middle() - line.position(j));
            if (!base) base = value;
            sum += part.width() * (value - *base);
        }
        averages.push_back(base.value_or(0) + sum / cell.width());
    }
    return averages;
}

bool is_finer(const SampleLine& line, double spacing) {
    for (std::ptrdiff_t j = 1; j < line.count(); ++j) {
        if (line.position(j) - line.position(j - 1) < spacing * (1 - 1e-6)) return true;
    }
    return false;
}

}  // namespace

Samples make_samples(const Index3& points, std::size_t most_values) {
    const double count =
        static_cast<double>(points[0]) * static_cast<double>(points[1]) * static_cast<double>(points[2]);
    if (count == 0 || count > static_cast<double>(most_values)) {
        throw InputError(fmt::format("holds {:g} values; the limit is from 1 to {}", count, most_values));
    }
    return Samples(points);
}

std::uint64_t checksum_of(const PlacedSamples& samples) {
    std::uint64_t hash = 0;
    const auto add = [&](const std::vector<double>& values) {
        for (const double value : values) hash = hash_combine(hash, std::bit_cast<std::uint64_t>(value));
    };
    for (const std::size_t count : samples.values->points()) hash = hash_combine(hash, count);
    for (const Box& box : tile(samples.values->points(), HostBudget::cached_points)) add(samples.values->read(box));
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (!samples.positions.at(axis).empty()) hash = hash_combine(hash, axis);
        add(samples.positions.at(axis));
    }
    return hash;
}

PlacedSamples coarsen(PlacedSamples samples, const Grid& grid) {
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const SampleLine line(samples, grid, axis);
        if (!is_finer(line, grid.spacing(axis))) continue;
        Index3 points = samples.values->points();
        points.at(axis) = grid.points.at(axis);
        auto averages = std::make_shared<Samples>(points, samples.values->budget());
        averages->map_lines(*samples.values, axis,
                            [&](std::vector<double>& values) { values = cell_averages(line, values, grid, axis); });
        samples.values = std::move(averages);
        samples.positions.at(axis).clear();
    }
    return samples;
}

InputSampler::InputSampler(const PlacedSamples& samples, const Grid& grid)
    : samples_(samples),
      grid_(grid),
      sample_(*samples.values),
      is_on_grid_(samples.values->points() == grid.points && samples.positions == PlacedSamples{}.positions) {}

InputSampler::Neighbours InputSampler::neighbours(std::size_t axis, double index) const {
    const Neighbours around = samples_around(axis, index);
    if (!samples_.are_labels) return around;
    const std::size_t nearest = around.share < 0.5 ? around.below : around.above;
    return {nearest, nearest, 0};
}

std::vector<double> InputSampler::places(std::size_t axis) const {
    const SampleLine line(samples_, grid_, axis);
    std::vector<double> found;
    for (std::ptrdiff_t j = 0; j < line.count(); ++j) {
        const double place = (line.position(j) - grid_.first_point(axis)) / grid_.spacing(axis);
        const double end = static_cast<double>(grid_.points.at(axis)) - (grid_.has_walls(axis) ? 0.5 - 1e-6 : 1e-6);
        if (place > (grid_.has_walls(axis) ? -0.5 - 1e-6 : -1e-6) && place < end) found.push_back(place);
    }
    return found;
}

InputSampler::Neighbours InputSampler::samples_around(std::size_t axis, double index) const {
    const std::size_t count = samples_.values->points().at(axis);
    if (samples_.positions.at(axis).empty()) {
        const double centre = grid_.has_walls(axis) ? 0.5 : 0;
        double place =
            (index + centre) * static_cast<double>(count) / static_cast<double>(grid_.points.at(axis)) - centre;
        if (grid_.has_walls(axis)) place = std::clamp(place, 0.0, static_cast<double>(count - 1));
        if (place < 0) place += static_cast<double>(count);
        const auto below = static_cast<std::size_t>(place) % count;
        return {below, (below + 1) % count, place - std::floor(place)};
    }
    const SampleLine line(samples_, grid_, axis);
    const double place = grid_.first_point(axis) + index * grid_.spacing(axis);
    const std::ptrdiff_t j = line.last_before(place);
    if (!line.holds(j) || !line.holds(j + 1)) return {line.index(line.holds(j) ? j : j + 1), 0, 0};
    return {line.index(j), line.index(j + 1), (place - line.position(j)) / (line.position(j + 1) - line.position(j))};
}

double InputSampler::operator()(const Index3& point) {
    if (is_on_grid_) return sample_(point);
    return at({static_cast<double>(point[0]), static_cast<double>(point[1]), static_cast<double>(point[2])});
}

void InputSampler::read_row(Index3 point, std::span<double> values) {
    if (is_on_grid_) return sample_.read(point, values);
    for (double& value : values) value = (*this)(point), ++point[0];
}

Interval InputSampler::bounds(const Place& low, const Place& high) {
    const Index3& counts = samples_.values->points();
    Box box;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const Neighbours last = neighbours(axis, high.at(axis));
        box.first.at(axis) = neighbours(axis, low.at(axis)).below;
        box.extent.at(axis) =
            ((last.share > 0 ? last.above : last.below) + counts.at(axis) - box.first.at(axis)) % counts.at(axis) + 1;
        if (!grid_.has_walls(axis) &&
            2 * (high.at(axis) - low.at(axis)) + 1 > static_cast<double>(grid_.points.at(axis)))
            box.extent.at(axis) = counts.at(axis);
        if (counts.at(axis) <= 4 && !grid_.has_walls(axis)) box.extent.at(axis) = counts.at(axis);
    }
    Interval found{INFINITY, -INFINITY};
    each_point(box, [&](const Index3& point) {
        const auto wrapped = [&](std::size_t axis) {
            return point[axis] - (point[axis] < counts[axis] ? 0 : counts[axis]);
        };
        const double value = sample_({wrapped(0), wrapped(1), wrapped(2)});
        found = std::isnan(value) ? Interval{} : Interval{std::min(found.low, value), std::max(found.high, value)};
    });
    return found;
}

double InputSampler::at(const Place& place, bool keeps_pixels) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (place[axis] == place_[axis] && keeps_pixels == keeps_pixels_) continue;
        Neighbours own = neighbours(axis, place[axis]);
        if (keeps_pixels && samples_.values->points()[axis] > grid_.points[axis])
            own = {own.share < 0.5 ? own.below : own.above, 0, 0};
        if (own.share == 0) own.above = own.below;
        has_corners_ = has_corners_ && own.below == around_[axis].below && own.above == around_[axis].above;
        around_[axis] = own;
    }
    place_ = place, keeps_pixels_ = keeps_pixels;
    const auto& [x, y, z] = around_;
    const unsigned between =
        (x.below != x.above ? 1U : 0U) | (y.below != y.above ? 2U : 0U) | (z.below != z.above ? 4U : 0U);
    for (unsigned corner = 0; !has_corners_ && corner < corners_.size(); ++corner) {
        const auto along = [&](std::size_t axis) {
            return (corner >> axis & 1U) != 0 ? around_[axis].above : around_[axis].below;
        };
        corners_[corner] =
            (corner & between) == corner ? sample_({along(0), along(1), along(2)}) : corners_[corner & between];
    }
    has_corners_ = true;
    if (between == 0) return corners_[0];
    const auto mix = [](double low, double high, double share) {
        return share == 0 ? low : std::lerp(low, high, share);
    };
    const auto in_plane = [&](std::size_t first) {
        return mix(mix(corners_[first], corners_[first + 1], around_[0].share),
                   mix(corners_[first + 2], corners_[first + 3], around_[0].share), around_[1].share);
    };
    return z.share == 0 ? in_plane(0) : std::lerp(in_plane(0), in_plane(4), z.share);
}

}  // namespace dapple
