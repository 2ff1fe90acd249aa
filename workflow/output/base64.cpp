#include "workflow/output/base64.hpp"

#include <array>
#include <cstdint>
#include <cstring>

namespace dapple {
namespace {

constexpr std::string_view base64_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The bits of each letter; negative for any other byte.
constexpr auto letter_bits = [] {
    std::array<std::int32_t, 256> bits{};
    bits.fill(-1);
    for (std::size_t i = 0; i < 64; ++i)
        bits[static_cast<std::uint8_t>(base64_letters[i])] = static_cast<std::int32_t>(i);
    bits['='] = 0;
    return bits;
}();

/// The two letters of each 12 bits. VTK's encoder goes byte by byte, and is far slower than a disk.
constexpr auto letter_pairs = [] {
    std::array<char, std::size_t{2} * 4096> pairs{};
    for (std::size_t bits = 0; bits < 4096; ++bits) {
        pairs[2 * bits] = base64_letters[bits / 64];
        pairs[2 * bits + 1] = base64_letters[bits % 64];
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

bool decode_base64(std::string_view text, std::span<std::byte> bytes) {
    if (text.size() < base64_size(bytes.size())) return false;
    const auto* from = reinterpret_cast<const std::uint8_t*>(text.data());
    const std::int32_t* const table = letter_bits.data();
    std::int32_t all = 0;
    for (std::byte *to = bytes.data(), *const end = to + bytes.size(); to != end; from += 4) {
        const std::int32_t bits = table[from[0]] << 18 | table[from[1]] << 12 | table[from[2]] << 6 | table[from[3]];
        all |= bits;
        *to++ = static_cast<std::byte>(bits >> 16);
        if (to != end) *to++ = static_cast<std::byte>(bits >> 8);
        if (to != end) *to++ = static_cast<std::byte>(bits);
    }
    return all >= 0;
}

}  // namespace dapple
