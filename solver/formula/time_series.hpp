#pragma once

#include <vector>
#include "solver/formula/interval.hpp"

namespace dapple {

/// A measured function of time: linear between its rows, and constant beyond them.
class TimeSeries {
public:
    /// At least two rows, all finite, with rising times.
    TimeSeries(std::vector<double> times, std::vector<double> values);

    [[nodiscard]] double operator()(double time) const;
    [[nodiscard]] Interval bounds(const Interval& times) const;
    [[nodiscard]] const Interval& range() const { return range_; }
    [[nodiscard]] double steepest_slope() const { return steepest_; }
    /// The times at which its slope changes sharply, and so a step should end. A series that is rough all over has
    /// none.
    [[nodiscard]] const std::vector<double>& corners() const { return corners_; }

    [[nodiscard]] const std::vector<double>& times() const { return times_; }
    [[nodiscard]] const std::vector<double>& values() const { return values_; }

private:
    static constexpr std::size_t block_rows = 512;

    [[nodiscard]] std::size_t row_after(double time) const;

    std::vector<double> times_, values_, corners_;
    std::vector<Interval> blocks_;
    Interval range_;
    double steepest_ = 0;
};

}  // namespace dapple
