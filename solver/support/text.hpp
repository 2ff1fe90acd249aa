#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dapple {

/// "; did you mean 'X'?" for the nearest of `known`, or nothing where none is near.
std::string suggest_spelling(std::string_view typed, const std::vector<std::string>& known);

/// Whether all of the text is one decimal integer that fits.
template <class Integer>
bool parse_whole(std::string_view text, Integer& value) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && end == text.data() + text.size();
}

/// "1.5 GiB".
std::string format_bytes(double bytes);

/// "45 s", "12 min", "3 h 05 min".
std::string format_duration(double seconds);

/// The same, or else a list of all that are known.
std::string advice_among(std::string_view typed, const std::vector<std::string>& known);

}  // namespace dapple
