#pragma once

#include "solver/analysis/linearisation.hpp"
#include "solver/analysis/wave.hpp"

namespace dapple {

/// The waves along one direction, from the longest to the shortest.
struct Ray {
    Wavevector direction{1, 0, 0};
    std::vector<Wave> peaks;  ///< The local maxima of growth, with k = 0 left out.
    std::vector<Band> bands;  ///< Of growth.
    /// Where growth keeps rising to an end of the scan, the last wave whose growth is certain.
    std::optional<Wave> longest, shortest;
};

/// The growth of small waves on the state at which a linearisation stands, in a medium without bounds.
class Dispersion {
public:
    /// Both must outlive it.
    Dispersion(const Linearisation& linearisation, const Grid& grid) : linearisation_(linearisation), grid_(grid) {}

    [[nodiscard]] Wave wave(const Wavevector& k) const;
    [[nodiscard]] Ray scan(const Wavevector& direction) const;
    /// Climbs from a wave to the nearest maximum, turning too.
    [[nodiscard]] Wave climb(Wave start) const;

    /// Whether waves of one length respond alike in all directions,
    [[nodiscard]] bool is_isotropic() const;
    /// or in two that mirror each other along an axis.
    [[nodiscard]] bool is_even_along(std::size_t axis) const;

    /// False where rates lie so far apart that the rounding of the fast ones hides what the slow ones do.
    [[nodiscard]] bool is_decidable() const;
    /// Whether a wave is known. A sampled kernel says nothing beyond the grid's Nyquist wavenumber.
    [[nodiscard]] bool covers(const Wavevector& k) const;

private:
    [[nodiscard]] std::vector<double> wavenumbers(const Wavevector& direction) const;
    [[nodiscard]] bool respond_alike(const Wavevector& first, const Wavevector& second) const;
    void add_maxima(std::vector<Wave>& waves, const Wavevector& direction, std::size_t branches) const;
    [[nodiscard]] double edge(double growing, double decaying, const Wavevector& direction) const;

    const Linearisation& linearisation_;
    const Grid& grid_;
};

}  // namespace dapple
