#pragma once

#include "workflow/pictures/panels.hpp"

namespace dapple {

/// A curve of any number of points, as SVG of bounded size. Each column of pixels keeps its first, lowest, highest
/// and last point, so that no spike is lost and no oscillation aliased.
class LinePlot {
public:
    /// A logarithmic axis across starts above 0. The other is then logarithmic too, if all values are positive.
    explicit LinePlot(Axis across, bool is_logarithmic = false);

    /// Points come from left to right. One that is not finite breaks the curve.
    void add(double x, double y);

    [[nodiscard]] std::size_t not_finite_count() const { return not_finite_count_; }
    /// The cursor is for the page's script to move.
    [[nodiscard]] std::string svg(bool has_cursor) const;

private:
    struct Column {
        Point first, lowest, highest, last;  ///< x is a share of the axis, and y a value.
        bool has_points = false;
        bool follows_break = false;
    };
    [[nodiscard]] std::string curve(const Bounds& values, bool is_logarithmic) const;

    Axis across_;
    bool is_logarithmic_;
    std::vector<Column> columns_;
    bool is_broken_ = true;
    std::size_t not_finite_count_ = 0;
};

/// A curve that may turn back, as a branch of steady states does.
struct PlottedPath {
    struct Vertex {
        Point place;
        bool is_dashed = false;  ///< The piece that leads to it.
        std::string label{};     ///< If not empty, it gets a mark.
    };
    std::vector<Vertex> vertices;
};

/// As SVG, each in a colour of its own.
std::string plot_paths(const Axis& across, const std::vector<PlottedPath>& paths);

}  // namespace dapple
