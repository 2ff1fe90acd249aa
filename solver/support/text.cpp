#include "solver/support/text.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numeric>
#include <set>

namespace dapple {
namespace {

bool same_letter(char a, char b) {
    return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

/// Insertions, deletions, substitutions and swaps of neighbours; case is free.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> earlier(b.size() + 1), previous(b.size() + 1), current(b.size() + 1);
    std::iota(previous.begin(), previous.end(), 0);
    for (std::size_t i = 1; i <= a.size(); ++i) {
        current[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const std::size_t substitution = previous[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
            current[j] = std::min({previous[j] + 1, current[j - 1] + 1, substitution});
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
                current[j] = std::min(current[j], earlier[j - 2] + 1);
            }
        }
        earlier.swap(previous);
        previous.swap(current);
    }
    return previous.back();
}

}  // namespace

std::string suggest_spelling(std::string_view typed, const std::vector<std::string>& known) {
    constexpr std::size_t longest_compared = 64;
    if (typed.size() > longest_compared) return {};
    std::size_t bound = typed.size() < 2 ? 1 : typed.size() < 6 ? 2 : 3;
    std::string suggestion;
    for (const std::string& candidate : known) {
        if (candidate.size() > longest_compared || candidate == typed) continue;
        const std::size_t distance = edit_distance(typed, candidate);
        if (distance < bound) {
            bound = distance;
            suggestion = fmt::format("; did you mean '{}'?", candidate);
        }
    }
    return suggestion;
}

std::string format_bytes(double bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    std::size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
    return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units.at(unit));
}

std::string format_duration(double seconds) {
    const double minutes = std::round(seconds / 60);
    if (seconds < 100) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 1 : 0);
    if (minutes < 100) return fmt::format("{:.0f} min", minutes);
    return fmt::format("{:.0f} h {:02.0f} min", std::floor(minutes / 60), std::fmod(minutes, 60));
}

std::string advice_among(std::string_view typed, const std::vector<std::string>& known) {
    std::string suggestion = suggest_spelling(typed, known);
    if (!suggestion.empty()) return suggestion;
    std::vector<std::string> distinct;
    std::set<std::string_view> seen;
    std::ranges::copy_if(known, std::back_inserter(distinct),
                         [&](const std::string& name) { return seen.insert(name).second; });
    return known.empty() ? "; there is none" : fmt::format("; expected one of: {}", fmt::join(distinct, ", "));
}

}  // namespace dapple
