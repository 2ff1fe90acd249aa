#pragma once

#include <array>
#include <cstdint>

// Pictures hold one byte for each pixel, an index into this palette. That keeps them small, and quick to compress.
namespace dapple {

using Colour = std::uint8_t;

/// An ink is a ramp of shades, from the white of the paper to its full strength. Its value is the first of them.
enum class Ink : Colour { black = 0, blue = 16 };

inline constexpr int ink_shades = 16;
inline constexpr Colour paper = 0;
inline constexpr Colour not_finite = 2 * ink_shades;
inline constexpr Colour first_level = not_finite + 1;  ///< The colour map takes the rest.
inline constexpr int colour_levels = 256 - first_level;

/// The colour map, for a share between 0 and 1.
constexpr Colour map_colour(double share) {
    const double level = share * colour_levels;
    return static_cast<Colour>(first_level + (level >= colour_levels ? colour_levels - 1
                                              : level > 0            ? static_cast<int>(level)
                                                                     : 0));
}

/// Red, green and blue, in sRGB.
using Rgb = std::array<std::uint8_t, 3>;

/// A picture of a lit surface has a palette of its own, in which the colour map has fewer levels, each in some shades.
const std::array<Rgb, 256>& palette(bool is_shaded = false);

/// In that palette, for a share of the colour map and of the full light. The dithers lie between 0 and 1.
Colour shaded_colour(double share, double light, double share_dither, double light_dither);
/// What a colour of the plain palette is in the shaded one.
Colour as_shaded(Colour plain);

}  // namespace dapple
