#include "solver/stepping/steady_watch.hpp"

#include <fmt/format.h>
#include <utility>
#include "solver/model/limits.hpp"

namespace dapple {

bool SteadyWatch::keeps_swinging(double next_level) {
    constexpr double turns_in_round = 24, noticeable = 0.05, undamped = 0.995;
    const double before = std::exchange(level, next_level);
    if (next_level == before || std::exchange(direction, std::copysign(1.0, next_level - before)) * direction >= 0)
        return false;
    swing = std::max(swing, std::abs(before - std::exchange(extreme, before)));
    if (std::fmod(++turns, turns_in_round) != 0) return false;
    const double last = std::exchange(swing, 0), earlier = std::exchange(earlier_swing, last);
    return turns >= 4 * turns_in_round && last > noticeable && last > undamped * earlier;
}

// A process that is too slow to show in one step shows once the steps have grown, so the quiet must last many times as
// long as all that came before it.
std::optional<std::string> SteadyWatch::include(const Problem& problem, const Window& window, const Sizes& sizes,
                                                const std::vector<Comparison>& comparisons) {
    constexpr double lasting = 64;
    constexpr Step most_steps = 50'000;
    const double negligible = problem.precision == Precision::float32 ? 1e-5 : 1e-8;
    double greatest = 0, next_level = 0;
    std::size_t restless = 0;
    for (std::size_t s = 0; s < problem.own_species().size(); ++s) {
        const double size = sizes[s].so_far.magnitude();
        if (!(size > 0)) continue;
        if (comparisons[s].change / size > greatest) greatest = comparisons[s].change / size, restless = s;
        if (sizes[s].range() > 0)
            next_level +=
                (sizes[s].present.low + sizes[s].present.high) / sizes[s].range() / static_cast<double>(s + 2);
    }
    if (greatest > negligible) quiet_since = window.end;
    is_steady = greatest <= negligible &&
                window.end >=
                    (problem.skips_transient ? window.least_time : lasting * std::max(quiet_since, window.least_time));
    const Bounds &now = sizes[restless].present, &ever = sizes[restless].so_far;
    const std::string& name = problem.species[restless].name;
    if (keeps_swinging(next_level))
        return fmt::format("{} keeps oscillating, and has been from {:.4g} to {:.4g}", name, ever.low, ever.high);
    if (window.end > limits::steady_time / lasting && !is_steady)
        return fmt::format("{} keeps growing or drifting, and is now from {:.4g} to {:.4g}", name, now.low, now.high);
    if (window.steps_taken < most_steps || is_steady) return std::nullopt;
    return fmt::format("after {} steps {} still changes by {:.2g} of its size in each, as a wave or chaos would",
                       most_steps, name, greatest);
}

}  // namespace dapple
