#include "solver/plan/fft/padded_propagator.hpp"

namespace dapple {

Propagator padded(Propagator propagators, std::size_t length) {
    // Point n takes own[(m - n) % points] + mirrored[(-m - n) % points] of point m.
    const std::size_t points = propagators.own.size();
    HostFft to_stencil(points), to_modes(length);
    to_stencil(propagators.own);
    to_stencil(propagators.mirrored);

    Propagator wide{ComplexLine(length), ComplexLine(length)};
    for (std::size_t distance = 0; distance < points; ++distance) {
        wide.own[distance] = propagators.own[(points - distance) % points];
        wide.own[(length - distance) % length] = propagators.own[distance];
    }
    for (std::size_t sum = 0; sum + 1 < 2 * points; ++sum)
        wide.mirrored[sum] = propagators.mirrored[(2 * points - sum) % points];

    // No two points are `points` apart, so those entries are free. They balance the parts of the stencil that reach
    // across the seam, which keeps the propagators of long waves small, and their rounding with them.
    for (std::size_t distance = points / 2 + 1; distance < points; ++distance) {
        wide.own[points] -= wide.own[distance];
        wide.own[length - points] -= wide.own[length - distance];
    }
    for (ComplexLine* line : {&wide.own, &wide.mirrored}) {
        to_modes(*line);
        for (std::complex<double>& propagator : *line) propagator /= static_cast<double>(length);
    }
    return wide;
}

}  // namespace dapple
