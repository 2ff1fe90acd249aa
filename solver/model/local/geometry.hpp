#pragma once

#include <map>
#include "solver/model/problem.hpp"

namespace dapple {

/// What the field `kind` holds.
enum class CellKind : std::uint8_t {
    outside,
    near_edge,
    regular,     ///< Its stencil meets no cut cell or face.
    regular_run  ///< The first of 32 regular cells along x, at a multiple of 32.
};

/// The numbers of the stored fields that describe a shape. They follow the problem's inputs.
struct GeometryFields {
    explicit GeometryFields(const Problem& problem);

    std::size_t first, dimensions, count = 0;

    [[nodiscard]] std::size_t kind() const { return first; }
    /// As a share of the cell.
    [[nodiscard]] std::size_t volume() const { return first + 1; }
    /// The open share of the high face.
    [[nodiscard]] std::size_t aperture(std::size_t axis) const { return first + 2 + axis; }
    /// Of the edge, over the volume of a whole cell. Only if a species has a condition there.
    [[nodiscard]] std::size_t edge_area() const { return first + 2 + dimensions; }
    /// From the centre to the edge, in spacings; no_edge if the next centre comes first. Only if a species is held
    /// there.
    [[nodiscard]] std::size_t gap(std::size_t axis, std::size_t side) const {
        return edge_area() + 1 + 2 * axis + side;
    }
};

inline constexpr double no_edge = 2;
/// Diffusion in a cut cell is at most so many times as stiff as in a whole one.
inline constexpr double cut_stiffness = 1.25;

/// A shape as cut cells: each has the share of its volume and of its faces that lies inside.
///
/// A sliver would limit the step, so it is given volume from its neighbours. That keeps the total, and with it the
/// second order. A wall that is thinner than a cell closes the faces through which the cells' main parts do not touch.
class Geometry {
public:
    /// The problem must outlive it. `reach` is the stencil's reach_of_geometry().
    Geometry(const Problem& problem, std::size_t reach);

    [[nodiscard]] bool is_inside(const Index3& cell) const { return kind_of(cell) != CellKind::outside; }
    /// Of one of the GeometryFields.
    [[nodiscard]] double value(std::size_t field, const Index3& cell) const;

private:
    using PerFace = std::array<std::array<double, 2>, 3>;

    struct Cut {
        Index3 cell{};
        double volume = 1, edge_area = 0;
        PerFace apertures{{{1, 1}, {1, 1}, {1, 1}}}, gaps{{{no_edge, no_edge}, {no_edge, no_edge}, {no_edge, no_edge}}};
    };

    [[nodiscard]] CellKind kind_of(const Index3& cell) const { return kinds_[flat_index(cell, grid_.points)]; }
    [[nodiscard]] std::optional<Index3> beside(Index3 cell, std::size_t axis, std::size_t side) const;
    Cut& cut_of(const Index3& cell);
    /// Calls `work(cutter, cut)` for each, on several threads.
    template <class Work>
    void each_cut(const Work& work);

    void classify();
    void close_thin_walls();
    void match_faces();
    void measure_edge();
    [[nodiscard]] double least_volume(const Cut& cut) const;
    void lend_to_slivers();
    void mark_near_edge(std::size_t reach);
    void mark_regular_runs();

    const Problem& problem_;
    const Grid& grid_;
    GeometryFields fields_;
    std::vector<CellKind> kinds_;
    std::map<std::size_t, Cut> cuts_;  ///< By flat index: the cells inside that differ from a whole one.
};

/// Quick, since it stops at the first cell that it finds.
bool is_shape_empty(const Problem& problem);

}  // namespace dapple
