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
    for (int level = 0; level < levels; ++level) {
        const double place = (viridis.size() - 1.0) * level / (levels - 1);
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

}  // namespace

const std::array<Rgb, 256>& palette() {
    static const std::array<Rgb, 256> colours = [] {
        std::array<Rgb, 256> all{};
        fill_ink(all, Ink::black, {20, 20, 20});
        fill_ink(all, Ink::blue, {30, 90, 180});
        all[not_finite] = {255, 60, 60};
        fill_colour_map(all);
        return all;
    }();
    return colours;
}

}  // namespace dapple
