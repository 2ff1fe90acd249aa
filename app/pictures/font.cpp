#include "app/pictures/font.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <string>

namespace dapple {
namespace {

/// A glyph is strokes, parted by spaces, through points of two hexadecimal digits: x from 0 to 6, and y down from 0.
/// Small letters start at y = 3, and the baseline is y = a.
const std::map<char32_t, std::string_view>& glyphs() {
    // clang-format off
    static const std::map<char32_t, std::string_view> strokes{
        {' ', ""}, {'!', "3037 393a"}, {'"', "2023 4043"}, {'#', "212a 414a 0464 0767"},
        {'$', "625111020415556668591908 303b"}, {'%', "0a60 0020220200 48686a4a48"},
        {'&', "6a1311203041430608194967"}, {'\'', "3033"}, {'(', "4022283b4c"}, {')', "2042483b2c"},
        {'*', "3238 0367 0763"}, {'+', "3339 0666"}, {',', "393a2c"}, {'-', "1656"}, {'.', "29393a2a29"},
        {'/', "1b50"}, {':', "3435 393a"}, {';', "3435 393a2c"}, {'<', "630669"}, {'=', "0464 0868"},
        {'>', "036609"}, {'?', "02204062643637 393a"}, {'@', "5a2a08022040626737263464"}, {'[', "50202c5c"},
        {'\\', "105b"}, {']', "10404c1c"}, {'^', "143054"}, {'_', "0c6c"}, {'`', "2042"}, {'{', "50313516373b5c"},
        {'|', "303c"}, {'}', "10313556373b1c"}, {'~', "061525475766"},
        {'0', "2040516367594a2a1907031120"}, {'1', "12303a 1a5a"}, {'2', "012040516254090a6a"},
        {'3', "01204062634525 4566684a2a09"}, {'4', "4a40060767"}, {'5', "6010054466684a2a09"},
        {'6', "50301104082a4a6866442406"}, {'7', "00602a"}, {'8', "204062634525030220 2507082a4a686745"},
        {'9', "1a3a59666240200204264664"},
        {'A', "0a306a 1757"}, {'B', "0a0040626345 054567684a0a"}, {'C', "61502002082a5a69"},
        {'D', "004062684a0a00"}, {'E', "60000a6a 0555"}, {'F', "60000a 0555"}, {'G', "61502002082a5a696636"},
        {'H', "000a 606a 0565"}, {'I', "1050 303a 1a5a"}, {'J', "2050583a1a09"}, {'K', "000a 6006 246a"},
        {'L', "000a6a"}, {'M', "0a0036606a"}, {'N', "0a006a60"}, {'O', "204062684a2a080220"},
        {'P', "0a004062644606"}, {'Q', "204062684a2a080220 386c"}, {'R', "0a004062644606 366a"},
        {'S', "6150200203254567684a1a09"}, {'T', "0060 303a"}, {'U', "00082a4a6860"}, {'V', "003a60"},
        {'W', "001a345a60"}, {'X', "006a 600a"}, {'Y', "003560 353a"}, {'Z', "00600a6a"},
        {'a', "1343656a 661607091a4a68"}, {'b', "000a 05234365684a2a08"}, {'c', "64532305082a5a69"},
        {'d', "606a 65432305082a4a68"}, {'e', "066665432305082a5a"}, {'f', "604031323a 0464"},
        {'g', "636b4d1d 6543230507294967"}, {'h', "000a 052343656a"}, {'i', "13333a 1a5a 3030"},
        {'j', "23434b2d0d 4040"}, {'k', "101a 5317 366a"}, {'l', "1030394a5a"}, {'m', "030a 04132334 3a344353646a"},
        {'n', "030a 052343656a"}, {'o', "234365684a2a080523"}, {'p', "030d 05234365684a2a08"},
        {'q', "636d 65432305082a4a68"}, {'r', "131a 16435364"}, {'s', "53130405165667695a0a"},
        {'t', "21284a6a 0363"}, {'u', "03082a4a68 636a"}, {'v', "033a63"}, {'w', "031a355a63"},
        {'x', "036a 630a"}, {'y', "033a 632d0d"}, {'z', "03630a6a"},
        {U'α', "63583a1a08052333596a"}, {U'β', "0d0220305253354567684a2a08"}, {U'γ', "03133a3d 633a"},
        {U'δ', "50101266684a2a08062444"}, {U'ε', "532314152646 261708092a5a"}, {U'ζ', "10501608295a5c4d"},
        {U'η', "030a 052343656d"}, {U'θ', "204062684a2a080220 0565"}, {U'ι', "33394a5a"}, {U'κ', "131a 5317 366a"},
        {U'λ', "10206a 340a"}, {U'μ', "030d 082a3a58 53596a"}, {U'ν', "033a6663"},
        {U'ξ', "1050 30121435 55351708295a5c4d"}, {U'ο', "234365684a2a080523"}, {U'π', "0363 232a 43495a6a"},
        {U'ρ', "0d05234365684a2a08"}, {U'σ', "632305082a3a585533"}, {U'τ', "0363 33394a5a"},
        {U'υ', "03082a4a6863"}, {U'φ', "234365684a2a080523 303d"}, {U'χ', "036d 630d"},
        {U'ψ', "03082a4a6863 323d"}, {U'ω', "1305091a2a3836 384a5a696553"},
        {U'Γ', "60000a"}, {U'Δ', "0a306a0a"}, {U'Θ', "204062684a2a080220 2545"}, {U'Λ', "0a306a"},
        {U'Ξ', "0060 1555 0a6a"}, {U'Π', "0a00606a"}, {U'Σ', "6000350a6a"}, {U'Φ', "224264664828060422 303a"},
        {U'Ψ', "000527476560 303a"}, {U'Ω', "0a2a28060220406266484a6a"},
    };
    // clang-format on
    return strokes;
}

std::u32string decode(std::string_view text) {
    std::u32string codes;
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        const int marks = std::countl_one(byte);
        if (marks == 1 && !codes.empty()) {
            codes.back() = codes.back() << 6U | (byte & 0x3FU);
        } else {
            codes.push_back(byte & (0xFFU >> marks));
        }
    }
    return codes;
}

std::u32string spell(std::string_view text) {
    std::u32string letters;
    for (const char32_t code : decode(text)) {
        if (glyphs().contains(code)) {
            letters += code;
        } else if (code >= U'₀' && code <= U'₉') {
            letters += U'0' + (code - U'₀');
        } else {
            letters += decode(fmt::format("<{:04X}>", static_cast<std::uint32_t>(code)));
        }
    }
    return letters;
}

}  // namespace

int text_width(std::string_view text) { return letter_width * static_cast<int>(spell(text).size()); }

void draw_text(Canvas& canvas, int left, int top, std::string_view text, Ink ink) {
    const auto digit = [](char hex) -> double { return hex <= '9' ? hex - '0' : hex - 'a' + 10; };
    for (const char32_t letter : spell(text)) {
        const std::string_view glyph = glyphs().at(letter);
        for (std::size_t i = 0; i + 3 < glyph.size(); i += glyph[i + 2] == ' ' ? 3 : 2) {
            if (glyph[i + 2] == ' ') continue;
            constexpr double thickness = 1.25;
            canvas.line({left + digit(glyph[i]), top + digit(glyph[i + 1])},
                        {left + digit(glyph[i + 2]), top + digit(glyph[i + 3])}, ink, thickness);
        }
        left += letter_width;
    }
}

Canvas caption(std::string_view text) {
    constexpr int margin = 10;
    Canvas canvas(text_width(text) + 2 * margin, capital_height + 2 * margin);
    draw_text(canvas, margin, margin, text);
    return canvas;
}

}  // namespace dapple
