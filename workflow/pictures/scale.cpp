#include "workflow/pictures/scale.hpp"

#include <fmt/format.h>

#include <limits>

namespace dapple {
namespace {

/// With the digits that show a difference of `resolution`, and at least `fewest`.
std::string label(double value, double resolution, double fewest) {
    if (value == 0) return "0";
    const double needed = std::floor(std::log10(std::abs(value))) - std::floor(std::log10(resolution)) + 1;
    return fmt::format("{:.{}g}", value, static_cast<int>(std::clamp(needed, fewest, 17.0)));
}

}  // namespace

std::vector<Tick> round_ticks(const Bounds& range, int most) {
    const double least_step = range.half_width() / std::max(most, 2) * 2;
    const double rounding = 1e-14 * range.magnitude();
    if (range.is_empty() || least_step <= std::max(rounding, std::numeric_limits<double>::min()))
        return end_ticks(range);
    const double decade = std::pow(10, std::floor(std::log10(least_step))), ratio = least_step / decade;
    const double step = decade * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    constexpr double slack = 1e-9;
    std::vector<Tick> ticks;
    for (double count = std::ceil(range.low / step - slack); count <= range.high / step + slack; ++count) {
        ticks.push_back({range.share(count * step), label(count * step, step, 6)});
    }
    return ticks.size() < 2 ? end_ticks(range) : ticks;
}

std::vector<Tick> end_ticks(const Bounds& range) {
    if (range.is_empty()) return {};
    if (range.half_width() == 0) return {{0.5, fmt::format("{:.7g}", range.low)}};
    std::vector<Tick> ticks;
    for (const double share : {0.0, 0.5, 1.0}) {
        ticks.push_back({share, label(std::lerp(range.low, range.high, share), range.half_width() / 20, 3)});
    }
    return ticks;
}

}  // namespace dapple
