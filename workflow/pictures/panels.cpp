#include "workflow/pictures/panels.hpp"

#include <optional>

#include "workflow/pictures/font.hpp"

namespace dapple {
namespace {

constexpr int top_margin = 26, tick_length = 4, label_gap = 9;

/// Room for labels. Most get the same, so that the plots of a run stay in one place.
int label_room(const std::vector<Tick>& ticks, int usual_letters) {
    int widest = usual_letters * letter_width;
    for (const Tick& tick : ticks) widest = std::max(widest, text_width(tick.label));
    return widest;
}

/// Of a share along a plot of so many pixels.
int tick_offset(double share, int pixels) {
    return std::clamp(static_cast<int>(std::lround(share * pixels - 0.5)), 0, pixels - 1);
}

void rule(Canvas& canvas, int left, int top, int right, int bottom) {
    canvas.line({1.0 * left, 1.0 * top}, {1.0 * right, 1.0 * bottom});
}

void paste_framed(Canvas& canvas, const Canvas& plot, int left) {
    canvas.paste(Canvas(plot.width() + 2, plot.height() + 2, ink_shades - 1), left - 1, top_margin - 1);
    canvas.paste(plot, left, top_margin);
}

/// As many as have room side by side.
std::vector<Tick> ticks_across(const Bounds& range, int width) {
    constexpr int least_spacing = 50;
    std::vector<Tick> ticks = round_ticks(range, width / least_spacing);
    const auto is_crowded = [&] {
        return (ticks[1].share - ticks[0].share) * width < label_room(ticks, 0) + label_gap;
    };
    while (ticks.size() > 1 && is_crowded()) {
        for (std::size_t i = 1; i < ticks.size(); ++i) ticks.erase(ticks.begin() + static_cast<std::ptrdiff_t>(i));
    }
    return ticks;
}

}  // namespace

Axis domain_axis(const Grid& grid, std::size_t axis) {
    return {{axis_name(axis)}, {grid.origin.at(axis), grid.origin.at(axis) + grid.size.at(axis)}};
}

Canvas with_axes(const Canvas& plot, const std::string& title, const Axis& across, const Axis& up) {
    constexpr int least_spacing = 36, bottom_margin = 46, name_room = 2 * letter_width;
    const std::vector<Tick> below = ticks_across(across.range, plot.width());
    const std::vector<Tick> beside = round_ticks(up.range, plot.height() / least_spacing);
    const int overhang = label_room(below, 2) / 2 + 2, bottom = top_margin + plot.height();
    // Without a name, the axis is that of a curve's values, whose labels change from frame to frame.
    const int left = std::max(overhang, name_room + label_room(beside, up.name.empty() ? 7 : 3) + label_gap);
    Canvas canvas(left + std::max(plot.width() + overhang, text_width(title)), bottom + bottom_margin);
    paste_framed(canvas, plot, left);
    draw_text(canvas, left, top_margin - capital_height - label_gap, title);
    for (const Tick& tick : below) {
        const int x = left + tick_offset(tick.share, plot.width());
        rule(canvas, x, bottom, x, bottom + tick_length);
        draw_text(canvas, x + 1 - text_width(tick.label) / 2, bottom + label_gap, tick.label);
    }
    for (const Tick& tick : beside) {
        const int y = bottom - 1 - tick_offset(tick.share, plot.height());
        rule(canvas, left - 1 - tick_length, y, left - 1, y);
        draw_text(canvas, left + 1 - label_gap - text_width(tick.label), y - capital_height / 2, tick.label);
    }
    draw_text(canvas, left + (plot.width() - text_width(across.name)) / 2, bottom + 2 * label_gap + capital_height - 3,
              across.name);
    draw_text(canvas, letter_width / 2, top_margin + (plot.height() - capital_height) / 2, up.name);
    return canvas;
}

Canvas colour_bar(const Bounds& range, int height) {
    constexpr int left = 4, width = 14;
    Raster ramp{width, height, {}};
    for (int y = 0; y < height; ++y) ramp.values.insert(ramp.values.end(), width, (y + 0.5) / height);
    const std::vector<Tick> ticks = end_ticks(range);
    Canvas canvas(left + width + 2 * label_gap + label_room(ticks, 9), top_margin + height + capital_height);
    paste_framed(canvas, paint(ramp, {0, 1}), left);
    for (const Tick& tick : ticks) {
        const int y = top_margin + height - 1 - tick_offset(tick.share, height);
        rule(canvas, left + width, y, left + width + tick_length, y);
        draw_text(canvas, left + width + label_gap, y - capital_height / 2, tick.label);
    }
    return canvas;
}

Canvas draw_curve(const Slice& slice, const Bounds& range, int width, int height) {
    constexpr double thickness = 1.6;
    Canvas plot(width, height);
    std::optional<Point> last;
    for (const auto& [share, values] : slice.columns()) {
        if (values.is_empty()) {
            last.reset();
            continue;
        }
        const double x = share * width - 0.5;
        // A curve may leave a fixed range.
        const auto y_of = [&](double value) { return (1 - std::clamp(range.share(value), 0.0, 1.0)) * height - 0.5; };
        Point entry{x, y_of(values.low)}, exit{x, y_of(values.high)};
        if (last && std::abs(exit.y - last->y) < std::abs(entry.y - last->y)) std::swap(entry, exit);
        if (last) plot.line(*last, entry, Ink::blue, thickness);
        plot.line(entry, exit, Ink::blue, thickness);
        last = exit;
    }
    return plot;
}

}  // namespace dapple
