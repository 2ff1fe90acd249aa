#pragma once

#include <optional>
#include <span>

#include "solver/model/grid.hpp"
#include "solver/model/precision.hpp"
#include "workflow/pictures/canvas.hpp"
#include "workflow/pictures/scale.hpp"

namespace dapple {

/// One value for each pixel, row by row from the bottom.
struct Raster {
    int width = 0, height = 0;
    std::vector<double> values;
};

/// A raster in the colour map, without labels.
Canvas paint(const Raster& raster, const Bounds& range, Colour missing = not_finite);

/// How long to draw each of the first `axes` axes, as a share of the longest: to scale, unless that makes a sliver.
std::array<double, 3> drawn_shares(const Grid& grid, std::size_t axes);

/// The middle plane of a field, which is all of it in 1D and 2D. Boxes of the field are averaged into bins of about a
/// pixel as they pass, so its memory does not depend on the grid.
class Slice {
public:
    /// `axes` run to the right and upwards, over so many `pixels`. In 1D they are {0, 1}, and the height is 1.
    Slice(const Grid& grid, std::array<std::size_t, 2> axes, std::array<int, 2> pixels);
    /// With drawn_shares() of `side` pixels.
    Slice(const Grid& grid, std::array<std::size_t, 2> axes, const std::array<double, 3>& shares, double side);

    /// Takes the points of `part` from the values of `box`. Each point must come once.
    void add(const Box& box, const Box& part, Precision precision, std::span<const std::byte> values);
    void clear();
    /// The points of a box that lie in the slice, if any.
    [[nodiscard]] std::optional<Box> cut(Box box) const;

    [[nodiscard]] const std::array<std::size_t, 2>& axes() const { return axes_; }
    /// The axis across the slice, and the index of the slice along it.
    [[nodiscard]] std::size_t normal() const { return 3 - axes_[0] - axes_[1]; }
    [[nodiscard]] std::size_t plane() const { return grid_.points.at(normal()) / 2; }

    /// Of the points, not of their averages.
    [[nodiscard]] Bounds range() const;
    /// Interpolated linearly between the bins. Its edges are those of the domain.
    [[nodiscard]] Raster raster() const;

    struct Column {
        double share;  ///< Where its bins lie, from 0 at the left edge of the domain to 1 at the right.
        Bounds range;
    };
    [[nodiscard]] std::vector<Column> columns() const;

private:
    /// A pixel's two bins along one direction.
    struct Blend {
        std::size_t first, second;
        double weight;  ///< Of the second.
    };
    [[nodiscard]] std::vector<Blend> blends(std::size_t direction) const;
    [[nodiscard]] double points_in_bin(std::size_t direction, std::size_t bin) const;
    /// From the low edge of the domain, in spacings.
    [[nodiscard]] double centre_of_bin(std::size_t direction, std::size_t bin) const;

    Grid grid_;
    std::array<std::size_t, 2> axes_;
    std::array<int, 2> pixels_;
    std::array<std::size_t, 2> pitch_{}, bins_{};  ///< Points in a bin, but for the last; and the number of bins.
    std::vector<double> sums_;
    std::vector<Bounds> column_ranges_;
};

}  // namespace dapple
