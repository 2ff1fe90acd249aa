#pragma once

#include <map>

#include "solver/support/bounds.hpp"
#include "workflow/run/resolution/line_reader.hpp"

namespace dapple {

/// What the top third of the spectrum adds to a species on some lines. Between walls the spectrum is that of the
/// species' own series, and with dealiasing it ends where the explicit terms do. Finite volumes need more
/// points in a wave, so there it is the top half.
struct SpectralTail {
    std::array<double, 3> peaks{};  ///< The greatest magnitude, on the lines along each axis.
    double energy = 0;              ///< The sum of squares.
    Bounds values;                  ///< Of the species itself, with its fixed walls.

    void include(const SpectralTail& other);
};

/// Measures the tail of one species at the present step, on a few lines along each axis.
class TailSampler {
public:
    using Line = LineReader::Line;

    TailSampler(LineReader& reader, const Problem& problem, std::size_t species);

    /// Lines that are spread over the box, and the same at every step; and then `more`.
    SpectralTail measure(const std::vector<Line>& more);
    /// Lines through the most prominent feature. Without them, a lone spot's rounding would pass for the field.
    std::vector<Line> find_feature();

private:
    SpectralTail tail_of(const Line& line);
    void add_tail(std::span<const double> values, std::size_t axis, bool has_ends, SpectralTail& tail) const;
    [[nodiscard]] Index3 off_walls(Index3 point) const;
    /// The point of a line that is furthest from the line's mean, and how far.
    std::pair<double, Index3> outlier(const Line& line);
    /// A line's value beyond its ends too, as its series continues it.
    [[nodiscard]] double continued(std::span<const double> values, std::size_t axis, std::ptrdiff_t index) const;

    LineReader& reader_;
    const Problem& problem_;
    std::size_t number_;
    const Species& species_;
    std::vector<Line> lattice_;
    std::vector<double> filter_;  ///< The low-pass weights, from the middle outwards.
    std::map<Line, SpectralTail> tails_;
};

}  // namespace dapple
