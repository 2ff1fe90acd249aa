#include "solver/plan/padded_gains.hpp"

namespace dapple {

ModeGains padded(ModeGains gains, std::size_t length) {
    // Point n takes own[(m - n) % points] + mirrored[(-m - n) % points] of point m.
    const std::size_t points = gains.own.size();
    HostTransform to_stencil(points), to_modes(length);
    to_stencil(gains.own);
    to_stencil(gains.mirrored);

    ModeGains wide{ComplexLine(length), ComplexLine(length)};
    for (std::size_t distance = 0; distance < points; ++distance) {
        wide.own[distance] = gains.own[(points - distance) % points];
        wide.own[(length - distance) % length] = gains.own[distance];
    }
    for (std::size_t sum = 0; sum + 1 < 2 * points; ++sum)
        wide.mirrored[sum] = gains.mirrored[(2 * points - sum) % points];

    // No two points are `points` apart, so those entries are free. They balance the parts of the stencil that reach
    // across the seam, which keeps the gains of long waves small, and their rounding with them.
    for (std::size_t distance = points / 2 + 1; distance < points; ++distance) {
        wide.own[points] -= wide.own[distance];
        wide.own[length - points] -= wide.own[length - distance];
    }
    for (ComplexLine* line : {&wide.own, &wide.mirrored}) {
        to_modes(*line);
        for (std::complex<double>& gain : *line) gain /= static_cast<double>(length);
    }
    return wide;
}

}  // namespace dapple
