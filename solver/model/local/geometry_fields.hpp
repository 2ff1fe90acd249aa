#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// What the field `kind` holds.
enum class CellKind : std::uint8_t {
    outside,
    near_edge,
    regular,     ///< Its stencil meets no cut cell or face.
    regular_run  ///< The first of 32 regular cells along x, at a multiple of 32.
};

inline constexpr std::size_t cells_in_run = 32;
/// On a device, the first of such a run of cells that are all outside. As a truth it is false, like the others.
inline constexpr double kind_of_outside_run = -0.0;

/// One number of each cell. That of a face is of the high one; `is_at_low_wall` gives the low one in the cells there.
struct GeometryField {
    enum class Quantity {
        kind,
        volume,    ///< As a share of the cell.
        aperture,  ///< The open share of a face.
        // The next three only if a flux varies with position. They count in spacings.
        face_centre,  ///< Of that open part, along the axis `part`.
        face_spread,  ///< The square root of its matrix of covariance: the diagonal along that axis,
        face_skew,    ///< and in 3D the other entry.
        // The next five only if a species has an influx at the edge. Areas are over the volume of a whole cell.
        edge_area,
        edge_depth,   ///< From the centre to the edge; negative if the centre lies outside.
        edge_normal,  ///< Outwards.
        moved_area,   ///< What the two gain if the cells' values stand at least half a spacing inside; see Geometry.
        moved_depth,
        /// From the centre to the edge on the side `part`, in spacings; no_edge if the next centre comes first. Only if
        /// a species is held there.
        gap,
        segment_mean,  ///< The problem's, with the number `part`.
        /// Its formula at the point that the cell's value may stand for, and its mean from there to the edge. Only if a
        /// species has an influx there.
        inner_value,
        edge_mean
    };
    Quantity quantity;
    std::size_t axis = 0, part = 0;
    bool is_at_low_wall = false;

    [[nodiscard]] bool is_of_layers() const { return quantity >= Quantity::segment_mean; }
    bool operator==(const GeometryField&) const = default;
};

inline constexpr double no_edge = 2;
inline constexpr double spread_of_whole_face = 0.28867513459481287;  // the root of 1/12

/// The numbers of the stored fields that describe a shape and the layers in it. They follow the problem's inputs.
struct GeometryFields {
    using Quantity = GeometryField::Quantity;

    explicit GeometryFields(const Problem& problem);

    std::size_t first, dimensions, count = 0;

    [[nodiscard]] const GeometryField& operator[](std::size_t number) const { return list_.at(number - first); }
    [[nodiscard]] std::size_t number_of(const GeometryField& field) const;
    [[nodiscard]] bool has(Quantity quantity) const;
    [[nodiscard]] bool has(const GeometryField& field) const;

    [[nodiscard]] std::size_t kind() const { return first; }
    [[nodiscard]] std::size_t volume() const { return first + 1; }
    [[nodiscard]] std::size_t aperture(std::size_t axis) const { return first + 2 + axis; }

private:
    void add_shape(const Problem& problem);

    std::vector<GeometryField> list_;
};

}  // namespace dapple
