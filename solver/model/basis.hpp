#pragma once

#include "solver/model/grid.hpp"

namespace dapple {

/// The real functions that a field is expanded in along one axis. Every expansion has as many modes as points.
enum class Basis : std::uint32_t {
    periodic,   ///< cos + sin (Hartley), for wavenumbers of both signs.
    even_even,  ///< Cosines: no slope at either wall.
    odd_odd,    ///< Sines: zero at both walls. The highest has index 0.
    even_odd,   ///< Quarter waves, named by the low wall first.
    odd_even,
    points,  ///< No expansion: the values themselves.
};

using Bases = std::array<Basis, 3>;

inline constexpr Bases at_points{Basis::points, Basis::points, Basis::points};

constexpr Basis wall_basis(bool is_low_odd, bool is_high_odd) {
    if (is_low_odd == is_high_odd) return is_low_odd ? Basis::odd_odd : Basis::even_even;
    return is_low_odd ? Basis::odd_even : Basis::even_odd;
}

/// `wall` is 0 for the low one and 1 for the high one.
constexpr bool is_odd_at(Basis basis, std::size_t wall) {
    return basis == Basis::odd_odd || basis == (wall == 0 ? Basis::odd_even : Basis::even_odd);
}

constexpr bool holds_constants(Basis basis) { return basis == Basis::periodic || basis == Basis::even_even; }

/// The basis of the derivative of this order.
constexpr Basis derived(Basis basis, std::size_t order = 1) {
    if (basis == Basis::periodic || order % 2 == 0) return basis;
    return wall_basis(!is_odd_at(basis, 0), !is_odd_at(basis, 1));
}

/// Cosines between walls, else periodic.
Bases even_bases(const Grid& grid);

/// Half waves over the box, or whole waves if periodic, where the upper half of the indices is negative.
double wave_count(Basis basis, std::size_t length, std::size_t index);
double wavenumber(const Grid& grid, std::size_t axis, Basis basis, std::size_t index);
/// That of the box's longest wave along an axis; all others are its multiples.
double lowest_wavenumber(const Grid& grid, std::size_t axis);
double nyquist_wavenumber(const Grid& grid, std::size_t axis);
/// That of the corner of the spectrum, where every axis is at Nyquist.
double highest_wavenumber(const Grid& grid);

/// Where a device stores point `index` of a walled axis: even points rising, then odd points falling (Makhoul 1980).
/// Read in this order, a line is one period of its own reflection, so its cosine series needs no longer transform.
constexpr std::size_t stored_index(std::size_t index, std::size_t length) {
    return index % 2 == 0 ? index / 2 : length - (index + 1) / 2;
}

/// What Node::index holds in an operator or a transform. A parsed node has only its axis.
struct OperatorCode {
    std::size_t axis = 0;
    Bases bases{};          ///< In which the operand is expanded.
    std::size_t order = 0;  ///< Of the derivative that a transform takes on its way.

    static OperatorCode along(std::size_t axis, Basis basis, std::size_t order = 0);
    static OperatorCode unpack(std::uint32_t index);
    [[nodiscard]] std::uint32_t pack() const;
    [[nodiscard]] Basis basis() const { return bases.at(axis); }
};

/// Whether the two walls differ, so that each wave has a quarter of its length more.
inline bool has_quarter_waves(Basis basis) { return basis == Basis::even_odd || basis == Basis::odd_even; }

}  // namespace dapple
