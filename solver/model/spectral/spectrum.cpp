#include "solver/model/spectral/spectrum.hpp"

#include <algorithm>
#include <cmath>

namespace dapple {

RadialSpectrum::RadialSpectrum(const Grid& grid) : thickness_(INFINITY) {
    const double corner = highest_wavenumber(grid);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        thickness_ = std::min(thickness_, lowest_wavenumber(grid, axis));
    // A very flat box would have far more shells than modes.
    thickness_ = std::max(thickness_, corner / static_cast<double>(volume(grid.points)));
    sums_.resize(static_cast<std::size_t>(corner / thickness_) + 2);
}

std::vector<RadialSpectrum::Shell> RadialSpectrum::shells() const {
    std::vector<Shell> shells;
    for (std::size_t shell = 0; shell < sums_.size(); ++shell) {
        const auto [sum, count] = sums_[shell];
        if (count > 0) shells.push_back({static_cast<double>(shell) * thickness_, sum / count});
    }
    return shells;
}

}  // namespace dapple
