#pragma once

#include <map>

#include "solver/simulation.hpp"

namespace dapple {

/// Reads lines of the state at the present step. A read costs far more than a short line, so it takes several species.
class LineReader {
public:
    /// Its axis and its first point. Of a very long axis it takes only a stretch.
    using Line = std::pair<std::size_t, Index3>;

    LineReader(Simulation& simulation, std::size_t staging_points);

    [[nodiscard]] Line line_through(Index3 point, std::size_t axis) const;
    /// Valid as long as the reader.
    std::span<const double> read(const Line& line, std::size_t species);

private:
    [[nodiscard]] std::size_t length(std::size_t axis) const;
    /// As [species][z][y][x].
    std::vector<std::byte> fetch(Range species, const Box& box);

    Simulation& simulation_;
    const Problem& problem_;
    std::size_t longest_;
    std::vector<std::byte> whole_state_;  ///< If it is so small that one read is cheaper than many.
    std::map<std::pair<Line, std::size_t>, std::vector<double>> lines_;  ///< By line and species.
};

}  // namespace dapple
