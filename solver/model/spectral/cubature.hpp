#pragma once

#include <map>

#include "solver/formula/evaluator.hpp"
#include "solver/formula/interval.hpp"
#include "solver/model/grid.hpp"

namespace dapple {

using Region = std::array<Interval, 3>;
using LatticeIndex = std::array<std::int64_t, 3>;

/// The integral of a formula of position, however narrow or sharp its features are. Gauss's rule is applied to cells
/// that are halved where it has not converged, or where interval bounds show that its points may have missed something.
/// The work is bounded, so the accuracy at a jump falls with the dimensions: about 1e-13, 1e-8 and 1e-4.
class Cubature {
public:
    /// Cells are the spacing of the grid times a power of two, with a corner at `anchor`. They end up below `tolerance`
    /// times the integral of the magnitude. The graph must outlive it.
    Cubature(const Graph& graph, NodeId formula, const Grid& grid, const Position& anchor, const Region& region,
             double tolerance);

    [[nodiscard]] double integral() const { return integral_; }
    [[nodiscard]] double magnitude() const { return magnitude_; }  ///< The integral of the absolute value.
    [[nodiscard]] double error() const { return error_; }
    [[nodiscard]] bool has_jump() const;
    /// False if the formula was not a number somewhere, or has a pole that is not integrable.
    [[nodiscard]] bool is_finite() const { return is_finite_; }

    double value_at(const Position& position);
    /// Encloses all but this share of the magnitude.
    [[nodiscard]] Region support(double share) const;

    /// For the lattice anchor + index * spacing * 2^level: the integrals around those of its points whose own value
    /// would misjudge them.
    std::map<LatticeIndex, double> unresolved_cells(int level);
    /// The part of the region that is nearest to a point of that lattice, as a volume.
    [[nodiscard]] double volume_around(const LatticeIndex& index, int level) const;
    [[nodiscard]] Position position_of(const LatticeIndex& index, int level) const;

private:
    struct Cell {
        Position corner{};  ///< From the anchor, in spacings.
        int level = 0;
        double integral = 0, magnitude = 0, error = 0;
        double urgency = 0;  ///< The error, or what may be hidden if that is more.
        bool may_jump = false;
    };

    [[nodiscard]] Region bounds_of(const Position& corner, int level) const;
    [[nodiscard]] double volume_of(const Region& bounds) const;
    Cell measure(const Position& corner, int level);
    std::vector<Cell> halves_of(const Cell& cell);
    void refine(std::vector<Cell> waiting, double tolerance, std::size_t most_cells);

    const Graph& graph_;
    Grid grid_;
    Position anchor_;
    Region region_;
    Evaluator values_;
    IntervalEvaluator bounds_;
    std::vector<Cell> cells_;
    double integral_ = 0, magnitude_ = 0, error_ = 0;
    bool is_finite_ = true;
};

}  // namespace dapple
