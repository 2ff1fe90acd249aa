#include "workflow/run/resolution/spectral_tail.hpp"

#include <numbers>
#include <numeric>
#include <set>

namespace dapple {
namespace {

constexpr std::size_t lines_per_axis = 12;
constexpr std::size_t fewest_points = 8;  ///< A shorter axis has no tail to speak of.
constexpr std::size_t filter_reach = 24;

/// A sinc under a Blackman window. Convolving a continued line with it multiplies each mode of the series by a
/// smooth step, from 1 to 0 around `edge` times the Nyquist wavenumber, and costs less than a transform.
std::vector<double> low_pass(double edge) {
    constexpr double pi = std::numbers::pi;
    std::vector<double> weights{edge};
    for (double n = 1; n <= filter_reach; ++n) {
        const double angle = pi * n / (filter_reach + 1);
        weights.push_back(std::sin(pi * edge * n) / (pi * n) *
                          (0.42 + std::cos(angle) / 2 + 0.08 * std::cos(2 * angle)));
    }
    return weights;
}

/// Points that are filtered side by side, in vector lanes.
using Neighbours = std::array<double, 32>;

/// What the low pass removes at the points from `first` on. It works in differences, so that a constant gives none.
Neighbours high_pass(const std::vector<double>& weights, const double* first) {
    Neighbours high{};
    for (std::size_t i = 0; i < high.size(); ++i) {
        const double* point = first + i;
#pragma GCC unroll 24  // so that it is the outer loop that is vectorised
        for (std::size_t n = 1; n <= filter_reach; ++n)
            high[i] += weights[n] * (2 * *point - *(point - n) - *(point + n));
    }
    return high;
}

}  // namespace

void SpectralTail::include(const SpectralTail& other) {
    for (std::size_t axis = 0; axis < 3; ++axis) peaks.at(axis) = std::max(peaks.at(axis), other.peaks.at(axis));
    energy += other.energy;
    values.include(other.values);
}

TailSampler::TailSampler(LineReader& reader, const Problem& problem, std::size_t species)
    : reader_(reader),
      problem_(problem),
      number_(species),
      species_(problem.species[species]),
      filter_(low_pass(problem.numerics.method == Method::finite_volume ? 0.5 : problem_.dealias * 2 / 3)) {
    const Grid& grid = problem_.grid;
    // From the centre, in irrational strides, so that the lines keep step with no pattern.
    constexpr std::array strides{0.6180339887, 0.4142135624, 0.7320508076};
    for (double number = 0; number < lines_per_axis; ++number) {
        Index3 point{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double share = std::fmod(0.5 + number * strides.at(axis), 1);
            point.at(axis) = static_cast<std::size_t>(share * static_cast<double>(grid.points.at(axis)));
        }
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
            lattice_.push_back(reader_.line_through(off_walls(point), axis));
    }
}

// Finite volumes follow any slope at a wall, so there the line goes on through its end by a half turn.
double TailSampler::continued(std::span<const double> values, std::size_t axis, std::ptrdiff_t index) const {
    const std::ptrdiff_t count = std::ssize(values);
    if (index >= 0 && index < count) return values[static_cast<std::size_t>(index)];
    if (!problem_.grid.has_walls(axis) && values.size() == problem_.grid.points.at(axis))
        return continued(values, axis, index < 0 ? index + count : index - count);
    if (problem_.numerics.method == Method::finite_volume)
        return 2 * (index < 0 ? values.front() : values.back()) -
               continued(values, axis, (index < 0 ? 0 : 2 * (count - 1)) - index);
    const double mirrored = continued(values, axis, (index < 0 ? 0 : 2 * count) - 1 - index);
    const BoundaryCondition& wall = species_.boundary.at(axis)[index < 0 ? 0 : 1];
    return wall.is_fixed() ? 2 * problem_.graph[wall.value].value - mirrored : mirrored;
}

SpectralTail TailSampler::tail_of(const Line& line) {
    const std::size_t axis = line.first;
    const std::span<const double> values = reader_.read(line, number_);
    SpectralTail tail;
    for (const BoundaryCondition& wall : species_.walls()) {
        if (wall.is_fixed() && problem_.graph[wall.value].is_constant())
            tail.values.include(problem_.graph[wall.value].value);
    }
    const bool is_whole = values.size() == problem_.grid.points.at(axis);
    // Outside a shape the state is 0. The cells at its edge are cut, and their values belong to no even spacing.
    for (auto first = values.begin(); first != values.end();) {
        const auto last = problem_.shape ? std::find(first, values.end(), 0.0) : values.end();
        const std::span<const double> inside(first, last);
        const std::size_t skipped = first == values.begin() ? 0 : 1, cut = skipped + (last == values.end() ? 0 : 1);
        tail.values.include(inside);
        if (inside.size() > cut) add_tail(inside.subspan(skipped, inside.size() - cut), axis, is_whole, tail);
        first = last == values.end() ? last : last + 1;
    }
    return tail;
}

void TailSampler::add_tail(std::span<const double> values, std::size_t axis, bool has_ends, SpectralTail& tail) const {
    if (values.size() < fewest_points) return;
    // A stretch cannot be continued, so its ends only serve its middle.
    const std::ptrdiff_t margin = has_ends ? std::ssize(filter_) - 1 : 0;
    const std::size_t known = values.size() + 2 * static_cast<std::size_t>(margin);
    std::vector<double> padded(known + Neighbours{}.size());
    const auto start = padded.begin() + margin, end = std::copy(values.begin(), values.end(), start);
    for (std::ptrdiff_t i = 0; i < margin; ++i) {
        start[-1 - i] = continued(values, axis, -1 - i);
        end[i] = continued(values, axis, std::ssize(values) + i);
    }
    double peak = 0, energy = 0;
    for (std::size_t first = filter_reach; first + filter_reach < known; first += Neighbours{}.size()) {
        const Neighbours highs = high_pass(filter_, &padded[first]);
        for (const double high : std::span(highs).first(std::min(highs.size(), known - filter_reach - first))) {
            peak = std::max(peak, std::abs(high));
            energy += high * high;
        }
    }
    tail.peaks.at(axis) = std::max(tail.peaks.at(axis), peak);
    tail.energy += energy;
}

SpectralTail TailSampler::measure(const std::vector<Line>& more) {
    std::set<Line> lines(lattice_.begin(), lattice_.end());
    lines.insert(more.begin(), more.end());
    SpectralTail tail;
    for (const Line& line : lines) {
        const auto [entry, is_new] = tails_.try_emplace(line);
        if (is_new) entry->second = tail_of(line);
        tail.include(entry->second);
    }
    return tail;
}

std::pair<double, Index3> TailSampler::outlier(const Line& line) {
    const std::span<const double> values = reader_.read(line, number_);
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    double furthest = 0;
    std::size_t place = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const double distance = std::abs(values[i] - mean);
        if (distance <= furthest || (problem_.shape && values[i] == 0)) continue;
        furthest = distance;
        place = i;
    }
    Index3 point = line.second;
    point.at(line.first) += place;
    return {furthest, point};
}

// Where a wall's value jumps or two walls meet, the solution is rough on every grid.
Index3 TailSampler::off_walls(Index3 point) const {
    constexpr std::size_t distance = 3;
    for (std::size_t axis = 0; axis < 3 && problem_.numerics.method == Method::finite_volume; ++axis) {
        const std::size_t count = problem_.grid.points.at(axis), margin = std::min(distance, (count - 1) / 2);
        if (problem_.grid.has_walls(axis)) point.at(axis) = std::clamp(point.at(axis), margin, count - 1 - margin);
    }
    return point;
}

// Even rounding is greatest in line with a feature, so each pass leads closer to it.
std::vector<TailSampler::Line> TailSampler::find_feature() {
    std::pair<double, Index3> best{};
    for (const Line& line : lattice_) best = std::max(best, outlier(line));
    const std::size_t dimensions = problem_.grid.dimensions;
    std::vector<Line> lines(dimensions);
    for (std::size_t turn = 0; turn < dimensions * dimensions; ++turn) {
        Line& line = lines[turn % dimensions];
        line = reader_.line_through(off_walls(best.second), turn % dimensions);
        best = std::max(best, outlier(line));
    }
    return lines;
}

}  // namespace dapple
