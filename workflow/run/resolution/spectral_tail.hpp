#pragma once

#include <map>

#include "solver/simulation.hpp"
#include "solver/support/bounds.hpp"

namespace dapple {

/// What the top third of the spectrum adds to a species on some lines. Between walls the spectrum is that of the
/// species' own series, and with dealiasing it ends where the explicit terms do.
struct SpectralTail {
    std::array<double, 3> peaks{};  ///< The greatest magnitude, on the lines along each axis.
    double energy = 0;              ///< The sum of squares.
    Bounds values;                  ///< Of the species itself, with its fixed walls.

    void include(const SpectralTail& other);
};

/// Measures the tail of one species at the present step, on a few lines along each axis.
class TailSampler {
public:
    /// Its axis and its first point. Of a very long axis it takes only a stretch.
    using Line = std::pair<std::size_t, Index3>;

    TailSampler(Simulation& simulation, std::size_t species, std::size_t staging_points);

    /// Lines that are spread over the box, and the same at every step; and then `more`.
    SpectralTail measure(const std::vector<Line>& more);
    /// Lines through the most prominent feature. Without them, a lone spot's rounding would pass for the field.
    std::vector<Line> find_feature();

private:
    [[nodiscard]] Line line_through(Index3 point, std::size_t axis) const;
    [[nodiscard]] std::size_t length(std::size_t axis) const;
    const std::vector<double>& read(const Line& line);
    SpectralTail tail_of(const Line& line);
    /// The point of a line that is furthest from the line's mean, and how far.
    std::pair<double, Index3> outlier(const Line& line);
    /// A line's value beyond its ends too, as its series continues it.
    [[nodiscard]] double continued(const std::vector<double>& values, std::size_t axis, std::ptrdiff_t index) const;

    Simulation& simulation_;
    const Problem& problem_;
    const Species& species_;
    std::size_t longest_;
    std::vector<Line> lattice_;
    std::vector<double> filter_;          ///< The low-pass weights, from the middle outwards.
    std::vector<std::byte> whole_field_;  ///< If the grid is so small that one read is cheaper than many.
    std::map<Line, std::vector<double>> lines_;
    std::map<Line, SpectralTail> tails_;
};

}  // namespace dapple
