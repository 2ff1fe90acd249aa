#pragma once

#include <cstdint>
#include <string_view>

// These hashes reach random streams and checkpoints, so they must never change.
namespace dapple {

/// The finaliser of SplitMix64: a bijection in which every input bit reaches every output bit.
constexpr std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

constexpr std::uint64_t hash_combine(std::uint64_t hash, std::uint64_t value) {
    return scramble((hash + 1) * 0x9e3779b97f4a7c15 + value);
}

constexpr std::uint64_t hash_text(std::string_view text) {
    std::uint64_t hash = 0;
    for (const char byte : text) hash = hash_combine(hash, static_cast<unsigned char>(byte));
    return hash;
}

}  // namespace dapple
