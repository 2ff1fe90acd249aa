#include "workflow/pictures/palette.hpp"

#include <algorithm>
#include <cmath>

namespace dapple {
namespace {

/// Viridis (van der Walt and Smith 2015, CC0), at equal distances from its low end to its high one.
constexpr auto viridis = std::to_array<Rgb>({{68, 1, 84},
                                             {72, 23, 105},
                                             {71, 42, 122},
                                             {67, 61, 132},
                                             {61, 78, 138},
                                             {53, 94, 141},
                                             {46, 109, 142},
                                             {41, 123, 142},
                                             {35, 137, 142},
                                             {31, 151, 139},
                                             {33, 165, 133},
                                             {46, 179, 124},
                                             {70, 192, 111},
                                             {101, 203, 94},
                                             {137, 213, 72},
                                             {176, 221, 47},
                                             {216, 226, 25},
                                             {253, 231, 37}});

void fill_colour_map(std::array<Rgb, 256>& colours) {
    for (int level = 0; level < colour_levels; ++level) {
        const double place = (viridis.size() - 1.0) * level / (colour_levels - 1);
        const std::size_t below = std::min(static_cast<std::size_t>(place), viridis.size() - 2);
        for (std::size_t channel = 0; channel < 3; ++channel) {
            const double value = std::lerp(viridis.at(below).at(channel), viridis.at(below + 1).at(channel),
                                           place - static_cast<double>(below));
            colours.at(static_cast<Colour>(first_level + level)).at(channel) =
                static_cast<std::uint8_t>(std::lround(value));
        }
    }
}

void fill_ink(std::array<Rgb, 256>& colours, Ink ink, const Rgb& full) {
    for (int shade = 0; shade < ink_shades; ++shade) {
        for (std::size_t channel = 0; channel < 3; ++channel) {
            colours.at(static_cast<Colour>(static_cast<int>(ink) + shade)).at(channel) =
                static_cast<std::uint8_t>(255 - (255 - full.at(channel)) * shade / (ink_shades - 1));
        }
    }
}

constexpr int shades_of_light = 6, shaded_levels = colour_levels / shades_of_light;

std::array<Rgb, 256> shaded_palette(const std::array<Rgb, 256>& plain) {
    constexpr double darkest = 0.45;
    std::array<Rgb, 256> colours = plain;
    for (int i = 0; i < shades_of_light * shaded_levels; ++i) {
        const int shade = i / shaded_levels;
        const double light = std::lerp(darkest, 1.0, shade / (shades_of_light - 1.0));
        std::ranges::transform(plain.at(map_colour(i % shaded_levels / (shaded_levels - 1.0))),
                               colours.at(static_cast<Colour>(first_level + i)).begin(),
                               [&](std::uint8_t own) { return static_cast<std::uint8_t>(std::lround(light * own)); });
    }
    return colours;
}

}  // namespace

Colour shaded_colour(double share, double light, double share_dither, double light_dither) {
    const auto step = [](double own, int steps, double dither) {
        return static_cast<int>((own > 0 ? std::min(own, 1.0) : 0) * (steps - 1) + dither);
    };
    return static_cast<Colour>(first_level + step(light, shades_of_light, light_dither) * shaded_levels +
                               step(share, shaded_levels, share_dither));
}

Colour as_shaded(Colour plain) {
    return plain < first_level ? plain : shaded_colour((plain - first_level) / (colour_levels - 1.0), 1, 0.5, 0.5);
}

const std::array<Rgb, 256>& palette(bool is_shaded) {
    static const std::array<Rgb, 256> colours = [] {
        std::array<Rgb, 256> all{};
        fill_ink(all, Ink::black, {20, 20, 20});
        fill_ink(all, Ink::blue, {30, 90, 180});
        all[not_finite] = {255, 60, 60};
        fill_colour_map(all);
        return all;
    }();
    static const std::array<Rgb, 256> shaded = shaded_palette(colours);
    return is_shaded ? shaded : colours;
}

}  // namespace dapple
