#pragma once

#include "solver/model/local/cells.hpp"

namespace dapple {

/// Values and slopes of formulas in cells, on faces and at walls. What an operator is in a cell comes from the
/// subclass.
class Differences {
public:
    Differences(const Differences&) = delete;
    Differences& operator=(const Differences&) = delete;

    /// A formula of the problem as a stencil, with every derivative plain.
    Formula in_cell(NodeId formula, const Offset& cell = {});
    [[nodiscard]] const Cells& cells() const { return cells_; }

protected:
    Differences(const Problem& problem, Graph& graph, bool is_regular)
        : problem_(problem), graph_(graph), cells_(problem, graph, is_regular) {}
    virtual ~Differences() = default;

    virtual Formula operator_in_cell(NodeId id, const Offset& cell) = 0;

    /// Whether the species has no slope at a closed wall across this axis, unlike one with a drift or a tensor.
    [[nodiscard]] virtual bool is_level_at(const Species& species, std::size_t axis) const = 0;

    /// What lies beyond a face in place of a cell: a wall of the box, or the edge of the shape.
    struct Wall {
        Face face;
        bool is_edge;
        Formula distance;  ///< From the centre of the cell.
    };

    [[nodiscard]] static const BoundaryCondition& condition(const Species& species, const Wall& wall) {
        return wall.is_edge ? species.edge : species.boundary.at(wall.face.axis).at(wall.face.side < 0 ? 0 : 1);
    }

    /// With `value(node)` in place of each leaf and operator.
    Formula substitute(NodeId formula, const std::function<Formula(NodeId)>& value) const;
    [[nodiscard]] bool holds_species(NodeId formula, const std::function<bool(const Species&)>& is_wanted) const;
    /// Whether the formula sees the edge as a wall between centres, and not as cut cells.
    [[nodiscard]] bool is_held_at_edge(NodeId formula) const;
    /// `inner`, or what a wall makes of it.
    Formula across(const Face& face, bool is_held, Formula inner,
                   const std::function<Formula(const Wall&)>& at_wall) const;

    Formula at_wall(NodeId formula, const Wall& wall);
    Formula slope_at_wall(NodeId formula, const Wall& wall);
    /// Between the two cells of a face.
    Formula difference(NodeId formula, const Face& face);
    /// The same, or the slope at a wall.
    Formula slope_on(NodeId formula, const Face& face);
    /// With `is_one_sided`, a wall that does not hold the formula says nothing of its slope.
    Formula slope_in(NodeId formula, std::size_t axis, const Offset& cell, bool is_one_sided);
    /// Of a cell's two faces along an axis, by their shares in the formula's slope.
    Formula mean_over_faces(NodeId formula, std::size_t axis, const Offset& cell, bool is_one_sided,
                            const std::function<Formula(const Face&)>& value);
    /// A species on a face as its own cell sees it, with van Leer's limiter.
    Formula upwind_value(NodeId species, const Face& face);

    [[nodiscard]] Formula average(Formula a, Formula b) const {
        return a.id == b.id ? a : cells_.number(0.5) * (a + b);
    }
    /// 0 unless both have one sign.
    [[nodiscard]] Formula harmonic_mean(Formula a, Formula b) const;
    [[nodiscard]] Formula per_spacing(std::size_t axis) const { return cells_.number(1 / problem_.grid.spacing(axis)); }

    const Problem& problem_;
    Graph& graph_;
    Cells cells_;
    /// While an exchange at a wall is being worked out, the derivatives that it needs cannot depend on it.
    bool is_exchanging_ = false;

private:
    /// Whether a wall of the box at that face would hold one of its species.
    [[nodiscard]] bool is_held_on(NodeId formula, const Face& face) const;

    std::map<std::pair<Offset, bool>, NodeMap> in_cells_;
};

}  // namespace dapple
