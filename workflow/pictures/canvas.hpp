#pragma once

#include <vector>

#include "workflow/pictures/palette.hpp"

namespace dapple {

/// In pixels from the top left. Whole numbers are the centres of pixels.
struct Point {
    double x = 0, y = 0;
};

/// A picture being drawn. Whatever falls outside it is dropped.
class Canvas {
public:
    Canvas(int width, int height, Colour colour = paper);

    [[nodiscard]] int width() const { return width_; }
    [[nodiscard]] int height() const { return height_; }
    /// Row by row, from the top.
    [[nodiscard]] const std::vector<Colour>& pixels() const { return pixels_; }
    Colour& at(int x, int y) { return pixels_[index(x, y)]; }

    /// With smooth edges, which suit the paper: a line does not draw over the colour map.
    void line(Point from, Point to, Ink ink = Ink::black, double thickness = 1);
    /// Inks a share of one pixel, on the same terms.
    void shade(int x, int y, Ink ink, double cover);
    /// If either has the shaded palette, this one has it then.
    void paste(const Canvas& other, int left, int top);
    /// Changes to that palette, and keeps the colours as well as it can.
    void use_shaded_palette();
    [[nodiscard]] bool is_shaded() const { return is_shaded_; }

private:
    [[nodiscard]] std::size_t index(int x, int y) const {
        return static_cast<std::size_t>(std::int64_t{y} * width_ + x);
    }

    int width_, height_;
    bool is_shaded_ = false;
    std::vector<Colour> pixels_;
};

/// Sets canvases in rows of `columns`, each at the top left of its cell.
Canvas arrange(const std::vector<Canvas>& cells, std::size_t columns, int gap = 0);

}  // namespace dapple
