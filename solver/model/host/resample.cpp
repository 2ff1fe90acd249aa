#include "solver/model/host/resample.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

#include "solver/model/host/host_fft.hpp"

namespace dapple {
namespace {

/// Resamples lines along one axis. Between walls, a line and its three reflections make one period.
class LineResampler {
public:
    LineResampler(std::size_t from, std::size_t to, Basis basis, std::array<double, 2> wall_values)
        : from_(from),
          to_(to),
          basis_(basis),
          wall_values_(wall_values),
          copies_(basis == Basis::periodic ? 1 : 4),
          analyse_(copies_ * from),
          synthesise_(copies_ * to),
          source_(copies_ * from),
          target_(copies_ * to) {}

    void operator()(std::vector<double>& line) {
        for (std::size_t j = 0; j < from_; ++j) set_point(j, line[j] - profile(j, from_));
        interpolate();
        line.resize(to_);
        for (std::size_t j = 0; j < to_; ++j) line[j] = target_[j].real() + profile(j, to_);
    }

private:
    [[nodiscard]] double profile(std::size_t j, std::size_t length) const {
        return std::lerp(wall_values_[0], wall_values_[1],
                         (static_cast<double>(j) + 0.5) / static_cast<double>(length));
    }

    void set_point(std::size_t j, double value) {
        source_[j] = value;
        if (copies_ == 1) return;
        const double low = is_odd_at(basis_, 0) ? -1 : 1, high = is_odd_at(basis_, 1) ? -1 : 1;
        source_[2 * from_ - 1 - j] = high * value;
        source_[2 * from_ + j] = low * high * value;
        source_[4 * from_ - 1 - j] = low * value;
    }

    // The line is the real part of its positive modes, doubled; the mean and the Nyquist mode have no mirror.
    void interpolate() {
        const auto from = static_cast<double>(source_.size()), to = static_cast<double>(target_.size());
        const double shift =
            copies_ == 1 ? 0 : std::numbers::pi * (1 / to - 1 / from);  // the first cell's centre moves
        analyse_(source_);
        std::fill(target_.begin(), target_.end(), 0);
        for (std::size_t k = 0; 2 * k <= std::min(source_.size(), target_.size()); ++k) {
            const double weight = (k == 0 || 2 * k == source_.size() ? 1 : 2) / from;
            target_[k] = std::conj(source_[k] * std::polar(weight, shift * static_cast<double>(k)));
        }
        synthesise_(target_);
    }

    std::size_t from_, to_;
    Basis basis_;
    std::array<double, 2> wall_values_;
    std::size_t copies_;
    HostFft analyse_, synthesise_;
    ComplexLine source_, target_;
};

}  // namespace

HostField<double> resample(HostField<double> field, const Problem& problem, const Species& species) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        Index3 points = field.points();
        const std::size_t from = std::exchange(points.at(axis), problem.grid.points.at(axis));
        if (from == points.at(axis)) continue;
        const auto& [low, high] = species.boundary.at(axis);
        const auto value = [&](const auto& wall, const auto& other) {
            return wall.is_fixed()    ? problem.graph[wall.value].value
                   : other.is_fixed() ? problem.graph[other.value].value
                                      : 0;
        };
        LineResampler resampler(from, points.at(axis), species.bases().at(axis), {value(low, high), value(high, low)});
        HostField<double> resampled(points, field.budget());
        resampled.map_lines(field, axis, std::ref(resampler));
        field = std::move(resampled);
    }
    return field;
}

}  // namespace dapple
