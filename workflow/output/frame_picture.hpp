#pragma once

#include <map>

#include "workflow/output/field_views.hpp"
#include "workflow/output/surface_frame.hpp"
#include "workflow/pictures/slice.hpp"

namespace dapple {

/// The picture of a frame: a curve for each field in 1D, the field in 2D, and three slices in 3D. A field on
/// a surface is a coloured line in 2D, and is seen from two sides in 3D.
class FramePicture {
public:
    static constexpr std::size_t most_fields = 12;

    /// A field that has no range follows its values.
    explicit FramePicture(const FrameLayout& layout, std::map<std::string, Bounds> ranges = {});
    /// Of some views only, with maps that are so many times as wide.
    FramePicture(FrameLayout layout, std::map<std::string, Bounds> ranges, std::vector<FieldView> views, double zoom);

    /// Takes a piece of the frame, as [field][z][y][x]. Pieces share planes, as those of tile_sharing_planes() do.
    void add(const Box& piece, std::span<const std::byte> values);
    void clear();
    /// Takes the layout's surface fields, in place of any before.
    void set(SurfaceFrame surfaces) { surfaces_ = std::move(surfaces); }

    /// Of the colours or the curve, for each view and then each surface field that is shown.
    [[nodiscard]] std::vector<Bounds> scales() const;
    [[nodiscard]] Canvas draw(const std::string& heading) const { return draw(heading, scales()); }
    [[nodiscard]] Canvas draw(const std::string& heading, const std::vector<Bounds>& scales) const;
    /// In 1D, a line for each field: its name, and its value at each pixel. Else empty.
    [[nodiscard]] std::string profiles() const;

private:
    [[nodiscard]] Canvas draw_field(std::size_t field, Bounds range) const;
    [[nodiscard]] Canvas draw_surface_field(std::size_t field, const Bounds& range) const;

    FrameLayout layout_;
    std::vector<FieldView> views_;
    std::map<std::string, Bounds> ranges_;
    std::vector<std::vector<Slice>> slices_;  ///< For each view that is shown.
    double zoom_;
    SurfaceFrame surfaces_{std::make_shared<SurfaceMesh>(), 0, {}};
};

/// Reads back FramePicture::profiles().
std::map<std::string, std::vector<double>> parse_profiles(const std::string& text);

}  // namespace dapple
