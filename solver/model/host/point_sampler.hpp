#pragma once

#include "solver/formula/evaluator.hpp"
#include "solver/model/host/samples.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// Computes pointwise formulas anywhere in the domain, on one thread. Derivatives in them count as 0, random numbers as
/// their means, and an input that has no samples as the middle of its range.
class PointSampler {
public:
    using Place = InputSampler::Place;

    /// The problem must outlive it. With `keeps_pixels` it reads inputs as finely as their files have them.
    PointSampler(const Problem& problem, const std::vector<NodeId>& formulas, bool keeps_pixels = false);

    /// Random numbers then differ from place to place, though not as the kernels draw them.
    void draw_random_numbers() { draws_ = true; }
    /// Valid until the next call.
    std::span<const double> operator()(const Place& place, double time, std::span<const double> species = {});
    /// Of the first formula between two corners, if it holds no species and no time.
    Interval bounds(const Place& low, const Place& high);

private:
    [[nodiscard]] double coordinate(std::size_t axis, double place) const;

    const Problem& problem_;
    bool keeps_pixels_, draws_ = false;
    Evaluator values_;
    IntervalEvaluator bounds_;
    std::vector<std::unique_ptr<InputSampler>> inputs_;
};

inline PointSampler::Place place_of_point(const Index3& point) {
    return {static_cast<double>(point[0]), static_cast<double>(point[1]), static_cast<double>(point[2])};
}

/// The corners of the grid, its middle, and points in irrational strides from there.
std::vector<Index3> scattered_points(const Grid& grid, std::size_t count);

}  // namespace dapple
