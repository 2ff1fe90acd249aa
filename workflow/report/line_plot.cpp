#include "workflow/report/line_plot.hpp"

#include <fmt/format.h>

#include "workflow/report/html.hpp"

namespace dapple {
namespace {

constexpr int plot_width = 540, plot_height = 200;
constexpr int headroom = 8;  ///< Between the frame and the curve's extremes.

double pixel_y(double share) { return plot_height - headroom - share * (plot_height - 2 * headroom); }

int longest_label(const std::vector<Tick>& ticks) {
    std::size_t letters = 1;
    for (const Tick& tick : ticks) letters = std::max(letters, tick.label.size());
    return static_cast<int>(letters);
}

double share_on(const Bounds& range, double value, bool is_logarithmic) {
    return is_logarithmic ? Bounds{std::log(range.low), std::log(range.high)}.share(std::log(value))
                          : range.share(value);
}

/// Logarithmic ones are at whole decades; over few of those also at 2 and 5 times, and within one as on a linear axis.
std::vector<Tick> ticks_on(const Bounds& range, int most, bool is_logarithmic) {
    std::vector<Tick> ticks = round_ticks(range, most);
    if (!is_logarithmic) return ticks;
    const double low = std::log10(range.low), high = std::log10(range.high);
    for (Tick& tick : ticks) tick.share = share_on(range, std::lerp(range.low, range.high, tick.share), true);
    if (high - low < 1) return ticks;
    ticks.clear();
    const auto stride = static_cast<int>(std::ceil((high - low) / std::max(most, 1)));
    for (auto decade = static_cast<int>(std::floor(low)); decade <= high + 1e-9; decade += stride) {
        for (const double digit : high - low < 2.5 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0}) {
            const double value = digit * std::pow(10, decade), share = share_on(range, value, true);
            if (std::abs(share - 0.5) < 0.501) ticks.push_back({share, fmt::format("{:g}", value)});
        }
    }
    return ticks;
}

/// The start of an SVG element, with its axes.
std::string open_plot(const Axis& across, const Bounds& values, bool is_logarithmic, bool is_up_logarithmic) {
    constexpr int letter = 8, usual_letters = 8, most_across = 8, most_up = 6;
    const std::vector<Tick> up = ticks_on(values, most_up, is_up_logarithmic);
    const int left = letter * (1 + std::max(usual_letters, longest_label(up)));
    const int fitting = plot_width / (letter * (2 + longest_label(round_ticks(across.range, most_across))));
    std::string text =
        fmt::format(R"(<svg viewBox="-{} -4 {} {}" role="img">)", left, left + plot_width + 28, plot_height + 44);
    for (const Tick& tick : ticks_on(across.range, std::min(most_across, fitting), is_logarithmic)) {
        text += fmt::format(R"(<path class="grid" d="M{0:.1f},0v{1}"/>)"
                            R"(<text x="{0:.1f}" y="{1}" dy="17" text-anchor="middle">{2}</text>)",
                            tick.share * plot_width, plot_height, tick.label);
    }
    for (const Tick& tick : up) {
        text += fmt::format(R"(<path class="grid" d="M0,{0:.1f}h{1}"/>)"
                            R"(<text x="-6" y="{0:.1f}" dy="4" text-anchor="end">{2}</text>)",
                            pixel_y(tick.share), plot_width, tick.label);
    }
    text += fmt::format(R"(<text x="{}" y="{}" dy="35" text-anchor="middle">{}</text>)", plot_width / 2, plot_height,
                        escaped(across.name));
    return text + fmt::format(R"(<rect class="frame" width="{}" height="{}"/>)", plot_width, plot_height);
}

}  // namespace

LinePlot::LinePlot(Axis across, bool is_logarithmic)
    : across_(std::move(across)), is_logarithmic_(is_logarithmic), columns_(plot_width) {}

void LinePlot::add(double x, double y) {
    if (is_logarithmic_ && x < across_.range.low) return;
    if (!std::isfinite(x) || !std::isfinite(y)) {
        is_broken_ = true;
        ++not_finite_count_;
        return;
    }
    const Point point{std::clamp(share_on(across_.range, x, is_logarithmic_), 0.0, 1.0), y};
    Column& column = columns_[std::min(static_cast<std::size_t>(point.x * plot_width), columns_.size() - 1)];
    if (!column.has_points) column = {point, point, point, point, true, is_broken_};
    if (y < column.lowest.y) column.lowest = point;
    if (y > column.highest.y) column.highest = point;
    column.last = point;
    is_broken_ = false;
}

std::string LinePlot::curve(const Bounds& values, bool is_logarithmic) const {
    std::string path, last;
    for (const Column& column : columns_) {
        if (!column.has_points) continue;
        const auto [early, late] =
            std::minmax(column.lowest, column.highest, [](Point a, Point b) { return a.x < b.x; });
        bool starts = column.follows_break || path.empty();
        for (const Point& point : {column.first, early, late, column.last}) {
            std::string place =
                fmt::format("{:.1f},{:.1f}", point.x * plot_width, pixel_y(share_on(values, point.y, is_logarithmic)));
            // A line of no length shows a lone point.
            if (starts) path += fmt::format("M{}h0", place);
            if (!starts && place != last) path += "L" + place;
            starts = false;
            last = std::move(place);
        }
    }
    return path;
}

std::string LinePlot::svg(bool has_cursor) const {
    Bounds values;
    for (const Column& column : columns_) {
        if (column.has_points) values.include(Bounds{column.lowest.y, column.highest.y});
    }
    const bool is_up_logarithmic = is_logarithmic_ && !values.is_empty() && values.low > 0;
    std::string text = open_plot(across_, values, is_logarithmic_, is_up_logarithmic);
    text += fmt::format(R"(<path class="curve" d="{}"/>)", curve(values, is_up_logarithmic));
    if (has_cursor && !is_logarithmic_) {
        text += fmt::format(R"(<path class="cursor" visibility="hidden" data-width="{}" d="M0,0v{}"/>)", plot_width,
                            plot_height);
    }
    return text + "</svg>";
}

std::string plot_paths(const Axis& across, const std::vector<PlottedPath>& paths) {
    constexpr std::array colours{"#1e5ab4", "#d55e00", "#009e73", "#cc79a7", "#b08000", "#56b4e9", "#555555"};
    Bounds values;
    for (const PlottedPath& path : paths) {
        for (const PlottedPath::Vertex& vertex : path.vertices) values.include(vertex.place.y);
    }
    std::string text = open_plot(across, values, false, false), marks;
    for (std::size_t number = 0; number < paths.size(); ++number) {
        std::array<std::string, 2> lines;  // solid, and dashed
        const PlottedPath::Vertex* last = nullptr;
        std::string last_place;
        for (const PlottedPath::Vertex& vertex : paths[number].vertices) {
            if (!std::isfinite(vertex.place.y)) continue;
            const double x = across.range.share(vertex.place.x) * plot_width, y = pixel_y(values.share(vertex.place.y));
            const std::string place = fmt::format("{:.1f},{:.1f}", x, y);
            std::string& line = lines.at(vertex.is_dashed ? 1 : 0);
            if (last != nullptr)
                line += (line.empty() || last->is_dashed != vertex.is_dashed ? "M" + last_place : "") + "L" + place;
            last = &vertex, last_place = place;
            if (!vertex.label.empty())
                marks += fmt::format(
                    R"(<circle cx="{0:.1f}" cy="{1:.1f}" r="3"/><text x="{0:.1f}" y="{1:.1f}" dx="4" dy="-5">{2}</text>)",
                    x, y, escaped(vertex.label));
        }
        text += fmt::format(
            R"(<path class="curve" style="stroke:{0}" d="{1}"/><path class="curve" style="stroke:{0}" stroke-dasharray="3 5" d="{2}"/>)",
            colours.at(number % colours.size()), lines[0], lines[1]);
    }
    return text + marks + "</svg>";
}

}  // namespace dapple
