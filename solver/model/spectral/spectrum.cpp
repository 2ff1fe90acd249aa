#include "solver/model/spectral/spectrum.hpp"

#include <algorithm>
#include <cmath>

#include "solver/model/host/host_real_transform.hpp"
#include "solver/model/spectral/symbol.hpp"

namespace dapple {

RadialSpectrum::RadialSpectrum(const Grid& grid) : grid_(grid), thickness_(INFINITY) {
    const double corner = highest_wavenumber(grid);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        thickness_ = std::min(thickness_, lowest_wavenumber(grid, axis));
    // A very flat box would have far more shells than modes.
    thickness_ = std::max(thickness_, corner / static_cast<double>(volume(grid.points)));
    sums_.resize(static_cast<std::size_t>(corner / thickness_) + 2);
}

void RadialSpectrum::add_values(HostField<double> field) {
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
        HostRealTransform transform(grid_, axis, even_bases(grid_).at(axis));
        field.map_lines(field, axis, [&](std::vector<double>& line) { line = transform.to_modes(line); });
    }
    for (const Box& box : field.boxes()) add(box, field.read(box), false);
}

void RadialSpectrum::add(const Box& box, std::span<const double> coefficients, bool is_folded) {
    const Bases bases = even_bases(grid_);
    std::size_t next = 0;
    each_point(box, [&](Index3 index) {
        double power = std::pow(coefficients[next++], 2);
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            if (!grid_.has_walls(axis)) continue;
            if (is_folded) index.at(axis) = stored_index(index.at(axis), grid_.points.at(axis));
            if (index.at(axis) != 0) power /= 2;
        }
        const Mode mode(grid_, bases, index);
        auto& [sum, count] =
            sums_[static_cast<std::size_t>(std::lround(std::hypot(mode.k[0], mode.k[1], mode.k[2]) / thickness_))];
        sum += power;
        ++count;
    });
}

std::vector<RadialSpectrum::Shell> RadialSpectrum::shells() const {
    std::vector<Shell> shells;
    for (std::size_t shell = 0; shell < sums_.size(); ++shell) {
        const auto [sum, count] = sums_[shell];
        if (count > 0) shells.push_back({static_cast<double>(shell) * thickness_, sum / static_cast<double>(count)});
    }
    return shells;
}

}  // namespace dapple
