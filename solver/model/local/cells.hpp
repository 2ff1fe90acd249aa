#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/local/geometry.hpp"

namespace dapple {

/// From the cell that a stencil serves to another.
using Offset = std::array<int, 3>;

/// What Node::index holds in a neighbour. Beyond a wall the cells are mirrored, and on a periodic axis they wrap round.
struct NeighbourCode {
    static constexpr int farthest = 31;

    Offset offset{};
    bool goes_on = false;  ///< A coordinate that is neither mirrored nor wrapped.

    [[nodiscard]] std::uint32_t pack() const;
    static NeighbourCode unpack(std::uint32_t index);
};

/// The farthest neighbour in these formulas, along each axis.
Index3 reach_of(const Graph& graph, const std::vector<NodeId>& roots);

/// How far the cells lie whose geometry these formulas read. A face counts with the nearer of its two cells.
std::size_t reach_of_geometry(const Graph& graph, const std::vector<NodeId>& roots, const GeometryFields& fields);

struct Face {
    Offset cell;
    std::size_t axis;
    int side;  ///< -1 or 1.

    [[nodiscard]] Offset other() const;
    [[nodiscard]] Offset low() const { return side > 0 ? cell : other(); }
    [[nodiscard]] Offset high() const { return side > 0 ? other() : cell; }
    [[nodiscard]] Face opposite() const { return {cell, axis, -side}; }
};

/// The cells around the one that a stencil serves, as formulas. For a regular cell, which is far from every wall, those
/// of the geometry are plain numbers.
class Cells {
public:
    Cells(const Problem& problem, Graph& graph, bool is_regular)
        : problem_(problem), graph_(graph), fields_(problem), is_regular_(is_regular) {}

    [[nodiscard]] Formula number(double value) const { return zero(graph_).number(value); }
    [[nodiscard]] Formula leaf(NodeId id, NeighbourCode code) const;
    [[nodiscard]] bool is_cut() const { return problem_.shape && !is_regular_; }

    [[nodiscard]] bool has(GeometryField::Quantity quantity) const { return fields_.has(quantity); }

    /// Whether the face is a wall of the box.
    [[nodiscard]] Formula is_wall(const Face& face) const;
    [[nodiscard]] Formula aperture(const Face& face) const;
    [[nodiscard]] Formula volume(const Offset& cell) const;
    using Shift = std::array<Formula, 3>;
    /// From the middle of a face to that of its open part. Or, spread out, to points whose mean is that over the open
    /// part for any quadratic.
    [[nodiscard]] std::vector<Shift> points_on(const Face& face, bool is_spread) const;
    /// One of the quantities of the edge; 0 in a regular cell.
    [[nodiscard]] Formula of_edge(GeometryField::Quantity quantity, const Offset& cell, std::size_t axis = 0,
                                  std::size_t part = 0) const;
    /// Across a face, or up to it if it is a wall.
    [[nodiscard]] Formula segment_mean(const Face& face, std::size_t mean) const;
    /// See GeometryField::gap.
    [[nodiscard]] Formula gap(const Face& face) const;
    /// A species that is held at the edge has whole cells, and its distance from the edge in place of that to the next
    /// centre (Gibou and others 2002). Where that is short, this capacity keeps the cell from limiting the step.
    [[nodiscard]] Formula held_capacity(const Offset& cell) const;

    // Under a symmetry: the area of a face, and the mean of that over a cell, as 2 pi r or 4 pi r^2. Else 1.
    [[nodiscard]] Formula radial_area(const Face& face) const;
    [[nodiscard]] Formula radial_volume(const Offset& cell) const;
    [[nodiscard]] Formula radial_area_at(Formula radius) const;

    /// Neither mirrored nor wrapped.
    [[nodiscard]] Formula coordinate(std::size_t axis, const Offset& cell) const;

private:
    [[nodiscard]] Formula stored(std::size_t field, const Offset& cell) const;
    [[nodiscard]] Formula on_face(GeometryField field, const Face& face) const;

    const Problem& problem_;
    Graph& graph_;
    GeometryFields fields_;
    bool is_regular_;
};

}  // namespace dapple
