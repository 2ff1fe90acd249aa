#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace dapple {

constexpr std::size_t base64_size(std::size_t bytes) { return (bytes + 2) / 3 * 4; }

/// Parts of a text can be encoded one by one, if all but the last hold a multiple of three bytes.
void append_base64(std::span<const std::byte> bytes, std::string& text);
/// Fills `bytes` from the start of the text. Returns false if that is too short, or no base64.
bool decode_base64(std::string_view text, std::span<std::byte> bytes);

}  // namespace dapple
