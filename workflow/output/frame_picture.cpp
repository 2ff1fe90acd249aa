#include "workflow/output/frame_picture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <sstream>

#include "workflow/output/surface_picture.hpp"
#include "workflow/pictures/font.hpp"
#include "workflow/pictures/panels.hpp"

namespace dapple {
namespace {

constexpr int curve_width = 720, curve_height = 200;

/// In pixels, along the longest axis. A strip gets more, to keep the area of a square.
double side_of_map(const Grid& grid, double zoom) {
    const std::array<double, 3> shares = drawn_shares(grid, grid.dimensions);
    return zoom * (grid.dimensions == 3 ? 300 : std::min(800.0, 400 / std::sqrt(shares[0] * shares[1])));
}

std::vector<Slice> slices_of(const Grid& grid, double zoom) {
    if (grid.dimensions == 1) return {Slice(grid, {0, 1}, {curve_width, 1})};
    const std::array<double, 3> shares = drawn_shares(grid, grid.dimensions);
    const double side = side_of_map(grid, zoom);
    const auto slice = [&](std::size_t across, std::size_t up) { return Slice(grid, {across, up}, shares, side); };
    if (grid.dimensions == 2) return {slice(0, 1)};
    return {slice(0, 1), slice(0, 2), slice(1, 2)};
}

/// Keeps a curve's extremes off its frame.
Bounds with_headroom(const Bounds& range) {
    if (range.is_empty()) return range;
    Bounds wider = range;
    wider.include(range.low - range.half_width() / 10);
    wider.include(range.high + range.half_width() / 10);
    return wider;
}

}  // namespace

FramePicture::FramePicture(const FrameLayout& layout, std::map<std::string, Bounds> ranges)
    : FramePicture(layout, std::move(ranges), views_of(layout), 1) {}

FramePicture::FramePicture(FrameLayout layout, std::map<std::string, Bounds> ranges, std::vector<FieldView> views,
                           double zoom)
    : layout_(std::move(layout)),
      views_(std::move(views)),
      ranges_(std::move(ranges)),
      slices_(std::min(views_.size(), most_fields), slices_of(layout_.grid, zoom)),
      zoom_(zoom) {
    surfaces_.fields.resize(layout_.surface_fields.size());
}

void FramePicture::add(const Box& piece, std::span<const std::byte> values) {
    Box unseen = piece;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (piece.first.at(axis) == 0) continue;
        ++unseen.first.at(axis);
        --unseen.extent.at(axis);
    }
    for (std::size_t view = 0; view < slices_.size(); ++view) {
        for (Slice& slice : slices_[view]) views_[view].show(piece, unseen, layout_.precision, values, slice);
    }
}

void FramePicture::clear() {
    for (std::vector<Slice>& field : slices_) {
        for (Slice& slice : field) slice.clear();
    }
}

std::vector<Bounds> FramePicture::scales() const {
    std::vector<Bounds> scales(slices_.size());
    for (std::size_t field = 0; field < scales.size(); ++field) {
        for (const Slice& slice : slices_[field]) scales[field].include(slice.range());
        if (const auto given = ranges_.find(views_[field].range_key); given != ranges_.end())
            scales[field] = given->second;
    }
    for (std::size_t field = 0; field < std::min(surfaces_.fields.size(), most_fields); ++field) {
        scales.emplace_back().include(surfaces_.fields[field]);
        if (const auto given = ranges_.find(layout_.surface_fields[field]); given != ranges_.end())
            scales.back() = given->second;
    }
    return scales;
}

Canvas FramePicture::draw_field(std::size_t field, Bounds range) const {
    const Grid& grid = layout_.grid;
    const std::string& name = views_[field].name;
    if (grid.dimensions == 1) {
        range = with_headroom(range);
        return with_axes(draw_curve(slices_[field][0], range, curve_width, curve_height), name, domain_axis(grid, 0),
                         {"", range});
    }
    std::vector<Canvas> parts;
    int height = 0;
    for (const Slice& slice : slices_[field]) {
        const std::size_t normal = slice.normal();
        const double place = grid.first_point(normal) + static_cast<double>(slice.plane()) * grid.spacing(normal);
        const Canvas tile = paint(slice.raster(), range, layout_.has_shape ? paper : not_finite);
        height = std::max(height, tile.height());
        parts.push_back(with_axes(
            tile, grid.dimensions == 2 ? name : fmt::format("{} at {} = {:.6g}", name, axis_name(normal), place),
            domain_axis(grid, slice.axes()[0]), domain_axis(grid, slice.axes()[1])));
    }
    parts.push_back(colour_bar(range, height));
    return arrange(parts, parts.size());
}

Canvas FramePicture::draw_surface_field(std::size_t field, const Bounds& range) const {
    const Grid& grid = layout_.grid;
    const std::string& name = layout_.surface_fields[field];
    const SurfaceMesh& mesh = *surfaces_.mesh;
    const std::vector<double>& values = surfaces_.fields[field];
    if (grid.dimensions == 1) {
        constexpr std::size_t most_listed = 3;
        std::vector<std::string> listed;
        for (std::size_t i = 0; i < values.size() && listed.size() < most_listed; ++i) {
            if (!std::isnan(values[i]))
                listed.push_back(fmt::format("{:.6g} at x = {:.6g}", values[i], mesh.points[i][0]));
        }
        return caption(fmt::format("{} is {}", name, fmt::join(listed, ", ")));
    }
    const double side = side_of_map(grid, zoom_);
    if (grid.dimensions == 2) {
        const std::array<double, 3> shares = drawn_shares(grid, 2);
        const Canvas plot = draw_membrane(grid, mesh, values, range, static_cast<int>(side * shares[0]),
                                          static_cast<int>(side * shares[1]));
        return arrange(
            {with_axes(plot, name, domain_axis(grid, 0), domain_axis(grid, 1)), colour_bar(range, plot.height())}, 2);
    }
    const int pixels = static_cast<int>(side * 4 / 3);
    const auto view = [&](bool is_from_behind) {
        return arrange({caption(is_from_behind ? name + " from behind" : name),
                        draw_surface(mesh, values, range, pixels, is_from_behind)},
                       1);
    };
    return arrange({view(false), view(true), colour_bar(range, pixels)}, 3);
}

Canvas FramePicture::draw(const std::string& heading, const std::vector<Bounds>& scales) const {
    std::vector<Canvas> panels;
    for (std::size_t field = 0; field < slices_.size(); ++field) panels.push_back(draw_field(field, scales[field]));
    for (std::size_t field = slices_.size(); field < scales.size(); ++field)
        panels.push_back(draw_surface_field(field - slices_.size(), scales[field]));
    // Maps stand side by side as far as a screen allows, and four in a square.
    constexpr int screen_width = 1900;
    const auto fitting = static_cast<std::size_t>(layout_.grid.dimensions == 2 ? screen_width / panels[0].width() : 1);
    const std::size_t columns = std::min<std::size_t>(fitting, panels.size() == 4 ? 2 : 3);
    const std::size_t all = views_.size() + surfaces_.fields.size();
    const std::string omission =
        panels.size() == all ? "" : fmt::format("   the first {} of {} fields", panels.size(), all);
    return arrange({caption(heading + omission), arrange(panels, columns)}, 1);
}

std::string FramePicture::profiles() const {
    std::string text;
    for (std::size_t field = 0; layout_.grid.dimensions == 1 && field < slices_.size(); ++field) {
        text += fmt::format("{} {:.9g}\n", views_[field].name, fmt::join(slices_[field][0].raster().values, " "));
    }
    return text;
}

std::map<std::string, std::vector<double>> parse_profiles(const std::string& text) {
    std::map<std::string, std::vector<double>> profiles;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        std::vector<double> values;
        for (std::size_t gap = line.find(' '); gap != std::string::npos; gap = line.find(' ', gap + 1)) {
            std::from_chars(line.data() + gap + 1, line.data() + line.size(), values.emplace_back(NAN));
        }
        if (values.size() == curve_width) profiles[line.substr(0, line.find(' '))] = std::move(values);
    }
    return profiles;
}

}  // namespace dapple
