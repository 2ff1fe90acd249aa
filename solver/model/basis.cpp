#include "solver/model/basis.hpp"

#include <cmath>
#include <numbers>

namespace dapple {

Bases even_bases(const Grid& grid) {
    Bases bases{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (grid.has_walls(axis)) bases.at(axis) = Basis::even_even;
    }
    return bases;
}

double wave_count(Basis basis, std::size_t length, std::size_t index) {
    const auto count = static_cast<double>(index);
    if (basis == Basis::periodic) return 2 * index > length ? count - static_cast<double>(length) : count;
    if (basis == Basis::odd_odd && index == 0) return static_cast<double>(length);
    return basis == Basis::even_odd || basis == Basis::odd_even ? count + 0.5 : count;
}

double wavenumber(const Grid& grid, std::size_t axis, Basis basis, std::size_t index) {
    return (basis == Basis::periodic ? 2 : 1) * std::numbers::pi / grid.size.at(axis) *
           wave_count(basis, grid.points.at(axis), index);
}

double lowest_wavenumber(const Grid& grid, std::size_t axis) {
    return wavenumber(grid, axis, even_bases(grid).at(axis), 1);
}

double nyquist_wavenumber(const Grid& grid, std::size_t axis) { return std::numbers::pi / grid.spacing(axis); }

double highest_wavenumber(const Grid& grid) {
    double corner = 0;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        corner = std::hypot(corner, nyquist_wavenumber(grid, axis));
    return corner;
}

OperatorCode OperatorCode::along(std::size_t axis, Basis basis, std::size_t order) {
    OperatorCode code{axis, {}, order};
    code.bases.at(axis) = basis;
    return code;
}

// From the lowest bit: the axis in 2 bits, each basis in 3, then the order.
OperatorCode OperatorCode::unpack(std::uint32_t index) {
    const auto basis = [&](unsigned shift) { return static_cast<Basis>(index >> shift & 7U); };
    return {index & 3U, {basis(2), basis(5), basis(8)}, index >> 11U};
}

std::uint32_t OperatorCode::pack() const {
    const auto bits = [&](std::size_t i) { return static_cast<std::size_t>(bases.at(i)); };
    return static_cast<std::uint32_t>(axis | bits(0) << 2U | bits(1) << 5U | bits(2) << 8U | order << 11U);
}

}  // namespace dapple
