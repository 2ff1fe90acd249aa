#include "workflow/pictures/gif_file.hpp"

#include <algorithm>

namespace dapple {
namespace {

using std::string_literals::operator""s;

std::string two_bytes(int number) { return {static_cast<char>(number & 0xFF), static_cast<char>(number >> 8)}; }

/// Lempel-Ziv-Welch, with codes of 9 to 12 bits that fill each byte from its lowest bit.
std::string compress_pixels(const std::vector<Colour>& pixels) {
    constexpr std::uint32_t clear = 256, stop = 257, most_codes = 4096, first_width = 9;
    std::string bytes;
    std::uint32_t width = first_width, next_code = stop + 1, waiting = 0, waiting_bits = 0;
    const auto emit = [&](std::uint32_t code) {
        waiting |= code << waiting_bits;
        for (waiting_bits += width; waiting_bits >= 8; waiting_bits -= 8, waiting >>= 8U)
            bytes += static_cast<char>(waiting);
        if (next_code == 1U << width && next_code < most_codes) ++width;
    };
    // By code and pixel, the code of that string with the pixel added; 0 if it has none.
    std::vector<std::uint16_t> longer(most_codes * clear);
    std::vector<std::uint32_t> entered;
    emit(clear);
    std::uint32_t code = pixels[0];
    for (std::size_t i = 1; i < pixels.size(); ++i) {
        const std::uint32_t entry = code * clear + pixels[i];
        if (longer[entry] != 0) {
            code = longer[entry];
            continue;
        }
        emit(code);
        code = pixels[i];
        if (next_code < most_codes) {
            longer[entered.emplace_back(entry)] = static_cast<std::uint16_t>(next_code++);
            continue;
        }
        emit(clear);
        for (const std::uint32_t old : entered) longer[old] = 0;
        entered.clear();
        width = first_width, next_code = stop + 1;
    }
    emit(code);
    emit(stop);
    if (waiting_bits > 0) bytes += static_cast<char>(waiting);
    return bytes;
}

}  // namespace

std::string gif_opening(int width, int height, bool is_shaded) {
    const std::string has_256_colours = "\xF7\0\0"s, loop = "!\xFF\x0BNETSCAPE2.0\3\1\0\0\0"s;
    std::string bytes = "GIF89a" + two_bytes(width) + two_bytes(height) + has_256_colours;
    for (const Rgb& colour : palette(is_shaded)) bytes.append(colour.begin(), colour.end());
    return bytes + loop;
}

std::string gif_frame(const Canvas& canvas, int centiseconds) {
    constexpr std::size_t longest_block = 255;
    const std::string timing = "!\xF9\4\4" + two_bytes(centiseconds) + "\0\0"s,
                      place = ",\0\0\0\0"s + two_bytes(canvas.width()) + two_bytes(canvas.height()) + '\0',
                      codes = compress_pixels(canvas.pixels());
    constexpr char pixel_bits = 8;
    std::string bytes = timing + place + pixel_bits;
    for (std::size_t first = 0; first < codes.size(); first += longest_block) {
        bytes += static_cast<char>(std::min(longest_block, codes.size() - first));
        bytes.append(codes, first, longest_block);
    }
    return bytes + '\0';
}

}  // namespace dapple
