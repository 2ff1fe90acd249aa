#pragma once

#include "solver/model/host/host_field.hpp"
#include "solver/model/input.hpp"

namespace dapple {

/// Throws InputError if the point counts give no value, or too many.
Samples make_samples(const Index3& points, std::size_t most_values);

std::uint64_t checksum_of(const PlacedSamples& samples);

/// Along each axis on which the samples are finer than the grid, their averages over the grid's cells. Each sample
/// fills its own cell, with a slope that its neighbours limit. That keeps the mean and the range, and is exact for a
/// ramp.
PlacedSamples coarsen(PlacedSamples samples, const Grid& grid);

/// Samples at the points of a grid, best visited x fastest. Linear interpolation keeps a mask or a diffusivity within
/// its range.
class InputSampler {
public:
    /// Both must outlive it.
    InputSampler(const PlacedSamples& samples, const Grid& grid);

    /// In spacings from the grid's first point.
    using Place = std::array<double, 3>;

    double operator()(const Index3& point);
    /// Along x, from a first point on.
    void read_row(Index3 point, std::span<double> values);
    /// With `keeps_pixels`, it takes the nearest sample along the axes on which they are finer than the grid.
    double at(const Place& place, bool keeps_pixels = false);
    /// Of all that at() gives between two corners.
    Interval bounds(const Place& low, const Place& high);
    /// Of the samples that lie in the box, along an axis.
    [[nodiscard]] std::vector<double> places(std::size_t axis) const;

private:
    struct Neighbours {
        std::size_t below, above;
        double share;  ///< Of the one above.
    };

    [[nodiscard]] Neighbours neighbours(std::size_t axis, double index) const;
    [[nodiscard]] Neighbours samples_around(std::size_t axis, double index) const;

    const PlacedSamples& samples_;
    const Grid& grid_;
    Samples::Cursor sample_;
    bool is_on_grid_;
    // What at() found last, since the next place most likely lies among the same samples.
    Place place_{NAN, NAN, NAN};
    bool keeps_pixels_ = false, has_corners_ = false;
    std::array<Neighbours, 3> around_{};
    std::array<double, 8> corners_{};  ///< x fastest.
};

}  // namespace dapple
