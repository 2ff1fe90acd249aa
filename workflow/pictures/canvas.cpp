#include "workflow/pictures/canvas.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace dapple {

Canvas::Canvas(int width, int height, Colour colour)
    : width_(width), height_(height), pixels_(index(0, height), colour) {}

void Canvas::line(Point from, Point to, Ink ink, double thickness) {
    const double reach = (thickness + 1) / 2, dx = to.x - from.x, dy = to.y - from.y, square = dx * dx + dy * dy;
    const auto pixels_between = [reach](double a, double b, double count) {
        return std::pair(static_cast<int>(std::clamp(std::ceil(std::min(a, b) - reach), 0.0, count)),
                         static_cast<int>(std::clamp(std::ceil(std::max(a, b) + reach), 0.0, count)));
    };
    const auto [left, right] = pixels_between(from.x, to.x, width_);
    const auto [top, bottom] = pixels_between(from.y, to.y, height_);
    for (int y = top; y < bottom; ++y) {
        for (int x = left; x < right; ++x) {
            const double along =
                square > 0 ? std::clamp(((x - from.x) * dx + (y - from.y) * dy) / square, 0.0, 1.0) : 0;
            const double off_x = x - from.x - along * dx, off_y = y - from.y - along * dy;
            shade(x, y, ink, std::min(reach - std::sqrt(off_x * off_x + off_y * off_y), 1.0));
        }
    }
}

void Canvas::shade(int x, int y, Ink ink, double cover) {
    if (x < 0 || y < 0 || x >= width_ || y >= height_) return;
    const int strength = static_cast<int>(cover * (ink_shades - 0.5));
    Colour& pixel = at(x, y);
    if (pixel < not_finite && strength > pixel % ink_shades)
        pixel = static_cast<Colour>(static_cast<int>(ink) + strength);
}

void Canvas::use_shaded_palette() {
    if (!std::exchange(is_shaded_, true)) std::ranges::transform(pixels_, pixels_.begin(), as_shaded);
}

void Canvas::paste(const Canvas& other, int left, int top) {
    if (other.is_shaded_) use_shaded_palette();
    if (is_shaded_ && !other.is_shaded_) {
        Canvas shaded = other;
        shaded.use_shaded_palette();
        return paste(shaded, left, top);
    }
    const int first = std::max(0, -left), last = std::min(other.width_, width_ - left);
    for (int y = std::max(0, -top); first < last && y < std::min(other.height_, height_ - top); ++y) {
        std::copy_n(&other.pixels_[other.index(first, y)], last - first, &at(left + first, top + y));
    }
}

Canvas arrange(const std::vector<Canvas>& cells, std::size_t columns, int gap) {
    columns = std::max<std::size_t>(1, std::min(columns, cells.size()));
    // First the size of each column and row, one place late; their sums are then where each begins.
    std::vector<int> lefts(columns + 1), tops((cells.size() + columns - 1) / columns + 1);
    for (std::size_t i = 0; i < cells.size(); ++i) {
        lefts[i % columns + 1] = std::max(lefts[i % columns + 1], cells[i].width() + gap);
        tops[i / columns + 1] = std::max(tops[i / columns + 1], cells[i].height() + gap);
    }
    std::partial_sum(lefts.begin(), lefts.end(), lefts.begin());
    std::partial_sum(tops.begin(), tops.end(), tops.begin());
    Canvas whole(std::max(1, lefts.back() - gap), std::max(1, tops.back() - gap));
    for (std::size_t i = 0; i < cells.size(); ++i) whole.paste(cells[i], lefts[i % columns], tops[i / columns]);
    return whole;
}

}  // namespace dapple
