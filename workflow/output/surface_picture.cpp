#include "workflow/output/surface_picture.hpp"

#include <algorithm>

namespace dapple {
namespace {

/// Bayer's ordered dither, between 0 and 1.
double dither_at(int x, int y) {
    constexpr std::array order{0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5};
    return (order.at(static_cast<std::size_t>(y % 4 * 4 + x % 4)) + 0.5) / 16;
}

/// Draws triangles in parallel projection, and keeps the nearest in each pixel.
class SurfacePainter {
public:
    SurfacePainter(const SurfaceMesh& mesh, std::span<const double> values, int side, bool is_from_behind)
        : mesh_(mesh), values_(values), side_(side), pixels_(static_cast<std::size_t>(side * side)) {
        const Vector3 towards = (is_from_behind ? -1 : 1) * Vector3{{0.4, -0.8, 0.45}}.unit();
        const Vector3 right = Vector3{{0, 0, 1}}.cross(towards).unit();
        axes_ = {right, right.cross(towards), towards};
        light_ = (towards - 0.45 * right - 0.6 * axes_[1]).unit();
        std::array<Bounds, 2> spans;
        for (std::size_t i = 0; i < mesh.points.size(); ++i) {
            const Vector3& point = mesh.points[i];
            const Vector3& seen =
                seen_.emplace_back(Vector3{{point.dot(axes_[0]), point.dot(axes_[1]), point.dot(axes_[2])}});
            if (!std::isnan(values[i])) spans[0].include(seen[0]), spans[1].include(seen[1]);
        }
        const double scale = 0.48 * side / std::max(spans[0].half_width(), spans[1].half_width());
        for (Vector3& seen : seen_) {
            for (std::size_t axis = 0; axis < 2; ++axis)
                seen[axis] = (side - 1) / 2.0 + scale * (seen[axis] - spans.at(axis).low - spans.at(axis).half_width());
        }
    }

    void add(std::span<const std::uint32_t> corners) {
        const Vector3 &a = seen_.at(corners[0]), &b = seen_.at(corners[1]), &c = seen_.at(corners[2]);
        const double area = (b - a).cross(c - a)[2];
        if (!std::isnormal(area) || std::isnan(values_[corners[0]])) return;
        const auto first = [&](std::size_t axis) {
            return static_cast<int>(std::ceil(std::clamp(std::min({a[axis], b[axis], c[axis]}), 0.0, 1.0 * side_)));
        };
        const auto has_more = [&](int pixel, std::size_t axis) {
            return pixel < side_ && pixel <= std::max({a[axis], b[axis], c[axis]});
        };
        for (int y = first(1); has_more(y, 1); ++y) {
            for (int x = first(0); has_more(x, 0); ++x) {
                const Vector3 here{{1.0 * x, 1.0 * y, 0}};
                const Vector3 shares = 1 / area *
                                       Vector3{{(b - here).cross(c - here)[2], (c - here).cross(a - here)[2],
                                                (a - here).cross(b - here)[2]}};
                Pixel& pixel = pixels_[place_of(x, y)];
                const double nearness = shares.dot({{a[2], b[2], c[2]}});
                if (std::min({shares[0], shares[1], shares[2]}) < -1e-9 || nearness <= pixel.nearness) continue;
                pixel = {nearness, 0, {}};
                for (std::size_t i = 0; i < 3; ++i)
                    pixel.value += shares[i] * values_[corners[i]],
                        pixel.normal += shares[i] * mesh_.normals[corners[i]];
            }
        }
    }

    [[nodiscard]] Canvas draw(const Bounds& range) const {
        Canvas canvas(side_, side_);
        canvas.use_shaded_palette();
        for (int y = 0; y < side_; ++y) {
            for (int x = 0; x < side_; ++x) {
                const Pixel& pixel = pixels_[place_of(x, y)];
                if (std::isinf(pixel.nearness)) continue;
                // Where the box cuts a surface open, its inside is lit too.
                const double light = std::copysign(1.0, pixel.normal.dot(axes_[2])) * pixel.normal.unit().dot(light_);
                canvas.at(x, y) = std::isfinite(pixel.value) ? shaded_colour(range.share(pixel.value), light,
                                                                             dither_at(x, y), dither_at(y, x + 1))
                                                             : not_finite;
            }
        }
        return canvas;
    }

private:
    struct Pixel {
        double nearness = -INFINITY, value = 0;
        Vector3 normal{};
    };

    [[nodiscard]] std::size_t place_of(int x, int y) const {
        return static_cast<std::size_t>(y) * static_cast<std::size_t>(side_) + static_cast<std::size_t>(x);
    }

    const SurfaceMesh& mesh_;
    std::span<const double> values_;
    int side_;
    std::array<Vector3, 3> axes_{};  ///< To the right, down, and towards the viewer.
    Vector3 light_{};
    std::vector<Vector3> seen_;  ///< The points along those, the first two in pixels.
    std::vector<Pixel> pixels_;
};

}  // namespace

Canvas draw_membrane(const Grid& box, const SurfaceMesh& mesh, std::span<const double> values, const Bounds& range,
                     int width, int height) {
    constexpr int radius = 3;
    Canvas plot(width, height);
    const auto pixel_of = [&](std::uint32_t point) {
        const Vector3 share = (mesh.points.at(point) - Vector3{box.origin}) / Vector3{box.size};
        return Vector3{{share[0] * width, (1 - share[1]) * height, 0}};
    };
    for (std::size_t start = 0; start + 1 < mesh.elements.size(); start += 2) {
        const std::uint32_t a = mesh.elements[start], b = mesh.elements[start + 1];
        const Vector3 from = pixel_of(a), way = pixel_of(b) - from;
        const int steps = static_cast<int>(std::min(way.length(), 1.0 * width + height)) + 1;
        for (int step = 0; step <= steps && !std::isnan(values[a]); ++step) {
            const double share = 1.0 * step / steps;
            const Vector3 centre = from + share * way;
            const Colour colour = map_colour(range.share(std::lerp(values[a], values[b], share)));
            for (int i = 0; i < (2 * radius + 1) * (2 * radius + 1); ++i) {
                const int right = i % (2 * radius + 1) - radius, down = i / (2 * radius + 1) - radius;
                const int x = static_cast<int>(centre[0]) + right, y = static_cast<int>(centre[1]) + down;
                if (right * right + down * down <= radius * radius + 1 && x >= 0 && x < width && y >= 0 && y < height)
                    plot.at(x, y) = colour;
            }
        }
    }
    return plot;
}

Canvas draw_surface(const SurfaceMesh& mesh, std::span<const double> values, const Bounds& range, int side,
                    bool is_from_behind) {
    SurfacePainter painter(mesh, values, side, is_from_behind);
    for (std::size_t start = 0; start + 2 < mesh.elements.size(); start += 3)
        painter.add(std::span(mesh.elements).subspan(start, 3));
    return painter.draw(range);
}

}  // namespace dapple
