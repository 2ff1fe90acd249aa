#pragma once

#include <deque>
#include "solver/model/local/cell_cutter.hpp"
#include "solver/model/local/geometry_fields.hpp"
#include "solver/model/local/pixel_edge.hpp"

namespace dapple {

/// Diffusion in a cut cell is at most so many times as stiff as in a whole one.
inline constexpr double cut_stiffness = 1.25;
/// The same on a surface, and in the cells that exchange with one.
inline constexpr double membrane_stiffness = 1.6;

/// A shape as cut cells: each has the share of its volume and of its faces that lies inside.
///
/// A sliver would limit the step, so it is given volume from its neighbours. That keeps the total, and with it the
/// second order. A wall that is thinner than a cell closes the faces through which the cells' main parts do not touch.
///
/// Between a centre outside and the edge lies a negative resistance, which a fast exchange cannot bear. Such a cell's
/// value can stand for a point further in instead. A profile that is linear in the depth stays exact if the faces keep
/// their conductances, and the cell hands a part of its edge to its deeper neighbours.
class Geometry {
public:
    /// The problem must outlive it. `reach` is the stencil's reach_of_geometry().
    Geometry(const Problem& problem, std::size_t reach);
    Geometry(const Geometry&) = delete;
    Geometry& operator=(const Geometry&) = delete;

    [[nodiscard]] bool is_inside(const Index3& cell) const { return kind_of(cell) != CellKind::outside; }
    /// Of one of the GeometryFields, but none of the layers.
    [[nodiscard]] double value(std::size_t field, const Index3& cell) const;
    /// The same along x, from a first cell on, as the kernels take it; see kind_of_outside_run.
    void read_row(std::size_t field, Index3 cell, std::span<double> values) const;

private:
    template <class Value>
    using PerFace = std::array<std::array<Value, 2>, 3>;

    struct Edge {
        double area = 0, depth = 0, moved_area = 0, moved_depth = 0;
        std::array<double, 3> normal{};
    };

    /// Of a face that is partly open; see GeometryField.
    struct Opening {
        std::array<float, 3> centre{}, spread{};
        float skew = 0;
    };

    /// A cell that differs from a whole one, whose faces are open to the cells inside and closed to the others.
    struct Cut {
        Index3 cell{};
        double volume = 1;
        double radial_factor = 1;  ///< Under a symmetry: the weight of the part inside, over that of the whole cell.
        bool is_crossed = false;
        PerFace<double> apertures{}, gaps{};
        PerFace<Opening> openings{};
        Edge edge{};
    };

    [[nodiscard]] std::size_t index_of(const Index3& cell) const { return flat_index(cell, grid_.points); }
    [[nodiscard]] CellKind kind_of(const Index3& cell) const { return kinds_[index_of(cell)]; }
    [[nodiscard]] std::optional<Index3> beside(Index3 cell, std::size_t axis, std::size_t side) const;
    [[nodiscard]] bool faces_outside(const Index3& cell, std::size_t axis, std::size_t side) const;
    [[nodiscard]] Cut whole(const Index3& cell) const;
    [[nodiscard]] const Cut* find_cut(const Index3& cell) const;
    Cut& cut_of(const Index3& cell);
    /// Calls `work(cut)` for each that is inside, on several threads.
    template <class Work>
    void each_cut(const Work& work);
    /// The same with `work(cutter, cut)`.
    template <class Work>
    void measure_each_cut(const Work& work);
    /// Calls `visit(axis, side, other cell)` for the faces that lead to a cell inside.
    template <class Visit>
    void each_neighbour(const Index3& cell, const Visit& visit) const;

    [[nodiscard]] Opening opening_of(const CellCutter::Part& open, std::size_t axis) const;
    void cut_cells();
    void measure(CellCutter& cutter, Cut& cut);
    void close_thin_walls(CellCutter& cutter, Cut& cut) const;
    void match_faces();
    void measure_gaps();
    void measure_edge();
    /// `bent_area` is that within the cell, and `own` has the apertures as seen from within.
    [[nodiscard]] Edge edge_of(const Cut& cut, double bent_area, const PerFace<double>& own) const;
    void move_values_inwards();
    /// The mean of r or r^2 over a part of a cell under a symmetry, and else 1.
    [[nodiscard]] double radial_mean(const Index3& cell, double offset = 0, double square = 1.0 / 12) const;
    [[nodiscard]] double least_volume(const Cut& cut) const;
    /// Adds what the cell takes from each neighbour to reach its least volume, and what it gains.
    void borrow(const Cut& sliver, std::vector<std::pair<Index3, double>>& gains) const;
    void lend_to_slivers();
    void mark_near_edge(std::size_t reach);
    void mark_regular_runs();

    const Problem& problem_;
    const Grid& grid_;
    GeometryFields fields_;
    bool has_exchange_ = false;  ///< Whether an influx at the edge depends on a species.
    std::vector<CellKind> kinds_;
    std::array<double, 3> conductances_{};   ///< Of a whole face, by axis.
    std::vector<std::vector<Cut>> crossed_;  ///< By block of the grid.
    std::deque<Cut> uncrossed_;
    std::vector<Cut*> cuts_;                  ///< All those, in an order that no thread decides.
    std::vector<std::uint32_t> cut_numbers_;  ///< By cell, from 1; empty while there is no cut.
    PixelEdge pixel_edge_;
};

/// Quick, since it stops at the first cell that it finds.
bool is_shape_empty(const Problem& problem);

}  // namespace dapple
