#include "app/config/times.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <regex>
#include <set>

#include "app/config/limits.hpp"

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

Step TimeReader::whole_steps(const Value& source, double time, double from, Step fewest) const {
    const double steps = (time - from) / clock_.dt, nearest = std::round(steps);
    if (steps > static_cast<double>(limits::steps)) {
        source.refuse(fmt::format("{:g} steps are over the limit of {}", steps, limits::steps));
    }
    const double rounding = 2 * std::numeric_limits<double>::epsilon() * (std::abs(time) + std::abs(from)) / clock_.dt;
    if (std::abs(steps - nearest) <= 1e-6 + rounding && nearest >= static_cast<double>(fewest)) {
        return static_cast<Step>(nearest);
    }
    if (steps < 0 && fewest == 0) source.refuse(fmt::format("{} is before the start, {}", time, from));
    if (steps <= 0) source.refuse("an interval must be positive");
    const double below = std::max(std::floor(steps), static_cast<double>(fewest));
    source.refuse(fmt::format(
        "{} is not a whole number of steps of {}{}; the nearest values that are: {:.15g} and {:.15g}", time, clock_.dt,
        from == 0 ? "" : fmt::format(" after {}", from), from + below * clock_.dt, from + (below + 1) * clock_.dt));
}

Step TimeReader::step_at(const Value& time) { return whole_steps(time, formulas_.real(time), clock_.start, 0); }

Step TimeReader::interval(const Value& source) {
    const std::string& text = source.scalar();
    if (parse_wall_time(text)) source.refuse("wall time serves only checkpoint.every; give simulated time, or steps");
    for (const std::string_view unit : {" steps", " step"}) {
        if (!text.ends_with(unit)) continue;
        Value count = source;
        count.text.resize(text.size() - unit.size());
        return formulas_.integer(count, 1, limits::steps);
    }
    return whole_steps(source, formulas_.real(source), 0, 1);
}

std::vector<Step> TimeReader::nearest_steps(const Value& times) {
    std::set<Step> steps;
    for (const Value* item : times.items()) {
        const double time = formulas_.real(*item), step = std::round((time - clock_.start) / clock_.dt);
        // A run that takes over from another may share its list, so earlier times are a mistake only from 0.
        if (step < 0 && clock_.start == 0) item->refuse(fmt::format("{} is before the start, 0", time));
        if (step >= 0 && step <= static_cast<double>(limits::steps)) steps.insert(static_cast<Step>(step));
    }
    return {steps.begin(), steps.end()};
}

std::vector<Step> TimeReader::steps_per_decade(const Value& count, Step end) {
    const auto per_decade = static_cast<double>(formulas_.integer(count, 1, limits::per_decade));
    const double earliest = std::max(clock_.start, 0.0) + clock_.dt / 2;
    std::set<Step> steps;
    for (auto k = static_cast<std::int64_t>(std::ceil(per_decade * std::log10(earliest)));; ++k) {
        const double step = std::round((std::pow(10, static_cast<double>(k) / per_decade) - clock_.start) / clock_.dt);
        if (step > static_cast<double>(end)) break;
        steps.insert(static_cast<Step>(step));
    }
    return {steps.begin(), steps.end()};
}

}  // namespace dapple
