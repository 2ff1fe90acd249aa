#include "workflow/config/wall_time.hpp"

#include <cmath>
#include <limits>
#include <regex>

namespace dapple {

std::optional<double> parse_wall_time(const std::string& text) {
    static const std::regex with_unit(R"((\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)? *(?:(s|secs?|seconds?)|(mins?|minutes?)|)"
                                      R"((h|hours?)|(d|days?)))");
    static const std::regex clock(R"((?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d))");
    constexpr std::size_t longest = 64;
    constexpr double minute = 60, hour = 3600, day = 86400;
    std::smatch parts;
    if (text.size() > longest) return std::nullopt;
    if (std::regex_match(text, parts, with_unit)) {
        return std::stod(text) * (parts[3].matched ? 1 : parts[4].matched ? minute : parts[5].matched ? hour : day);
    }
    if (!std::regex_match(text, parts, clock)) return std::nullopt;
    const auto part = [&](std::size_t index) { return parts[index].matched ? std::stod(parts[index]) : 0; };
    return part(1) * day + part(2) * hour + part(3) * minute + part(4);
}

SourceText simulated_interval(const Value& source) {
    if (parse_wall_time(source.scalar()))
        source.refuse("wall time serves only checkpoint.every; give simulated time, or steps");
    return source.source();
}

}  // namespace dapple
