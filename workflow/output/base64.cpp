#include "workflow/output/base64.hpp"

#include <array>
#include <cstdint>
#include <cstring>

namespace dapple {
namespace {

/// The two letters of each 12 bits. VTK's encoder goes byte by byte, and is far slower than a disk.
constexpr auto letter_pairs = [] {
    constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<char, std::size_t{2} * 4096> pairs{};
    for (std::size_t bits = 0; bits < 4096; ++bits) {
        pairs[2 * bits] = letters[bits / 64];
        pairs[2 * bits + 1] = letters[bits % 64];
    }
    return pairs;
}();

void encode_triples(const std::uint8_t* from, const std::uint8_t* end, char* to) {
    const char* const pairs = letter_pairs.data();
    for (; from != end; from += 3, to += 4) {
        const std::size_t bits = std::size_t{from[0]} << 16U | std::size_t{from[1]} << 8U | from[2];
        std::memcpy(to, pairs + 2 * (bits >> 12U), 2);
        std::memcpy(to + 2, pairs + 2 * (bits & 4095U), 2);
    }
}

}  // namespace

void append_base64(std::span<const std::byte> bytes, std::string& text) {
    const std::size_t start = text.size(), rest = bytes.size() % 3, whole = bytes.size() - rest;
    const auto* const from = reinterpret_cast<const std::uint8_t*>(bytes.data());
    text.resize(start + base64_size(bytes.size()));
    encode_triples(from, from + whole, &text[start]);
    if (rest == 0) return;
    std::array<std::uint8_t, 3> last{};
    std::memcpy(last.data(), from + whole, rest);
    encode_triples(last.data(), last.data() + last.size(), &text[text.size() - 4]);
    text.replace(text.size() + rest - 3, 3 - rest, 3 - rest, '=');
}

}  // namespace dapple
