#include "solver/formula/time_series.hpp"

#include <algorithm>

namespace dapple {

TimeSeries::TimeSeries(std::vector<double> times, std::vector<double> values)
    : times_(std::move(times)), values_(std::move(values)), range_(Interval::of(values_.at(0))) {
    constexpr double sharp_share = 0.05, negligible = 1e-9;
    constexpr std::size_t most_corners = 50'000;
    const auto slope_after = [&](std::size_t row) {
        return row + 1 == times_.size() ? 0 : (values_[row + 1] - values_[row]) / (times_[row + 1] - times_[row]);
    };
    for (std::size_t row = 0; row < times_.size(); ++row) {
        const Interval value = Interval::of(values_[row]);
        if (row % block_rows == 0) blocks_.push_back(value);
        blocks_.back() = hull(blocks_.back(), value);
        range_ = hull(range_, value);
        steepest_ = std::max(steepest_, std::abs(slope_after(row)));
    }
    const auto bend_at = [&](std::size_t row) { return slope_after(row) - slope_after(row - 1); };
    // Each is judged by its own slopes, so that a gentle pulse has corners beside a steep one.
    for (std::size_t row = 1; row < times_.size() && corners_.size() <= most_corners; ++row) {
        const double bend = bend_at(row), slope = std::max(std::abs(slope_after(row - 1)), std::abs(slope_after(row)));
        if (std::abs(bend) <= std::max(sharp_share * slope, negligible * steepest_)) continue;
        const auto bends_alike = [&](std::size_t other) { return Interval{0.5, 2}.holds(bend_at(other) / bend); };
        const bool is_curve = row > 1 && row + 1 < times_.size() && bends_alike(row - 1) && bends_alike(row + 1);
        if (!is_curve || std::abs(bend) > sharp_share * steepest_) corners_.push_back(times_[row]);
    }
    if (corners_.size() > most_corners) corners_ = {};
}

std::size_t TimeSeries::row_after(double time) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(times_, time) - times_.begin());
}

double TimeSeries::operator()(double time) const {
    const std::size_t next = row_after(time);
    if (next == 0 || next == times_.size()) return next == 0 ? values_.front() : values_.back();
    return std::lerp(values_[next - 1], values_[next], (time - times_[next - 1]) / (times_[next] - times_[next - 1]));
}

Interval TimeSeries::bounds(const Interval& times) const {
    Interval found = hull(Interval::of((*this)(times.low)), Interval::of((*this)(times.high)));
    for (std::size_t row = row_after(times.low), end = row_after(times.high); row < end;) {
        const bool has_block = row % block_rows == 0 && row + block_rows <= end;
        found = hull(found, has_block ? blocks_[row / block_rows] : Interval::of(values_[row]));
        row += has_block ? block_rows : 1;
    }
    return found;
}

}  // namespace dapple
