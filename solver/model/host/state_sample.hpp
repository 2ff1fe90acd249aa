#pragma once

#include <functional>
#include <optional>
#include "solver/model/problem.hpp"
#include "solver/support/bounds.hpp"

namespace dapple {

/// Takes one species as so much higher, and the time as so much later.
struct SampleShift {
    std::size_t species = 0;
    double higher = 0, later = 0;
};

/// The species at one time: on the whole grid if that is small, and else on bundles of lines along each axis.
class StateSample {
public:
    using Field = std::vector<double>;  ///< One value for each point of the sample.
    /// Gives the solved species in a box, as [species][z][y][x].
    using Source = std::function<std::vector<double>(const Box&)>;

    /// The problem must outlive it.
    StateSample(const Problem& problem, double time, const Source& source);
    /// For a problem that has no state yet. Derivatives in the formulas count as 0.
    static StateSample of_formulas(const Problem& problem, const std::vector<NodeId>& initial_values);

    [[nodiscard]] double time() const { return time_; }
    [[nodiscard]] bool is_whole() const { return points_.size() == volume(problem_.grid.points) && boxes_ == 1; }
    [[nodiscard]] const std::vector<Index3>& points() const { return points_; }
    [[nodiscard]] const Field& species(std::size_t number) const { return species_[number]; }
    [[nodiscard]] std::vector<double> state_at(std::size_t point) const;
    /// Derivatives in it count as 0.
    [[nodiscard]] Field evaluate(NodeId formula, const SampleShift& shift = {}) const;

    /// The greatest difference between neighbours.
    [[nodiscard]] double steepest(const Field& field) const;
    /// The height of the greatest step between two plateaus, or 0. White noise has none.
    [[nodiscard]] double jump(const Field& field) const;
    /// The same between a species and the values at which its walls hold it.
    [[nodiscard]] double jump_at_walls(std::size_t number) const;
    /// The amplitude of the shortest waves: the greatest eighth difference, over 2^8.
    [[nodiscard]] double ripple(const Field& field) const;
    /// Whether the magnitude is at most `level` at a point and its next neighbours, so not just where it crosses 0.
    [[nodiscard]] bool is_void(const Field& field, std::size_t point, double level) const;

private:
    static constexpr std::uint32_t no_point = UINT32_MAX;

    /// To the next point along an axis; NaN where the sample has none.
    [[nodiscard]] Field differences(const Field& field, std::size_t axis) const;

    const Problem& problem_;
    double time_;
    std::size_t boxes_ = 0;
    std::vector<Index3> points_;
    std::vector<std::array<std::uint32_t, 3>> next_;  ///< By point and axis.
    std::vector<Field> species_;
    mutable std::optional<std::pair<NodeId, Field>> last_;  ///< The members of a family often ask for one formula.
};

/// Of the finite values.
Bounds bounds_of(const StateSample::Field& field);

}  // namespace dapple
