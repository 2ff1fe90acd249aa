#pragma once

#include "workflow/pictures/slice.hpp"

// Plots with their titles, axes and scales.
namespace dapple {

struct Axis {
    std::string name;
    Bounds range;
};

Axis domain_axis(const Grid& grid, std::size_t axis);

/// Frames a plot with its title and axes.
Canvas with_axes(const Canvas& plot, const std::string& title, const Axis& across, const Axis& up);

/// The labelled colour map, to stand right of with_axes() of a plot of this height.
Canvas colour_bar(const Bounds& range, int height);

/// The curve of a field in 1D, over `range`. Where a pixel holds many points, it reaches their extremes.
Canvas draw_curve(const Slice& slice, const Bounds& range, int width, int height);

}  // namespace dapple
