#include "solver/steady/newton.hpp"

#include <utility>

#include <fmt/format.h>
#include <algorithm>

namespace dapple {
namespace {

/// Returns what went wrong.
std::optional<std::string> iterate_to_steady_state(SteadySystem& system, bool has_shifts, Listener& listener) {
    constexpr int most_iterations = 80;
    constexpr double solve_share = 1e-4, shortest_step = 1e-5, attainable = 1e-6;
    VectorSpace& space = system.space();
    const Field residual = system.spare(0), change = system.spare(1), start = system.spare(2);
    std::vector<double> sizes = system.magnitudes();
    double length = INFINITY;
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
        if (listener.wants_progress())
            listener.progress(0, fmt::format("Newton's method, iteration {}", iteration + 1), "");
        system.review_length();
        system.prepare(system.best_length());
        system.residual(residual);
        // The residual is about the correction, so it gives a size to what is still 0.
        const std::vector<double> now = system.magnitudes(), coming = system.magnitudes(residual);
        for (std::size_t s = 0; s < sizes.size(); ++s)
            sizes[s] = std::max({sizes[s], now[s], sizes[s] > 0 ? 0 : coming[s]});
        system.set_sizes(sizes);
        const std::size_t neutral = system.find_neutral_directions(has_shifts);
        const bool is_solved = system.solve(residual, change, solve_share, neutral);
        const double before = space.norm(residual), earlier = std::exchange(length, space.norm(change));
        if (!std::isfinite(before + length)) return "it met a value that is not finite";
        if (is_solved && (length < newton_goal || (length < attainable && length > earlier / 2))) {
            system.move_state(1, change);
            return std::nullopt;
        }
        system.copy_state(start);
        for (double share = 1;; share /= 2) {
            system.move_state(share, change);
            system.residual(residual);
            space.remove_parts(0, neutral, residual);
            if (space.norm(residual) < (1 - share / 4) * before || length < attainable) break;
            system.take_state(start);
            if (share < shortest_step)
                return fmt::format("it stopped with a correction of {:.2g} of the state's size", length);
        }
    }
    return fmt::format("after {} iterations its correction is still {:.2g} of the state's size", most_iterations,
                       length);
}

}  // namespace

double drift_of(SteadySystem& system) {
    const std::size_t neutral = system.find_neutral_directions();
    if (system.shifts() == 0) return 0;
    system.residual(system.spare(0));
    const std::vector<double> parts = system.space().dots(neutral - system.shifts(), system.shifts(), system.spare(0));
    return std::sqrt(dot_product(parts, parts));
}

// A grid holds a pattern a little to its points. What is left along a shift is either that, or a drift.
void find_steady_state(SteadySystem& system, Listener& listener) {
    constexpr double negligible_drift = 1e-8;
    if (const auto failure = iterate_to_steady_state(system, true, listener))
        throw Divergence(fmt::format(
            "Newton's method found no steady state near this one: {}. There may be none; or run on, to come nearer",
            *failure));
    if (drift_of(system) < negligible_drift) return;
    const HostState pattern = system.state();
    if (!iterate_to_steady_state(system, false, listener)) {
        const HostState pinned = system.state();
        const double distance =
            system.dot(pattern, pattern) + system.dot(pinned, pinned) - 2 * system.dot(pattern, pinned);
        if (constexpr double near = 0.05; distance < near) return;
    }
    throw Divergence("the pattern near this state is not steady, but travels. Add a drift that cancels its speed");
}

}  // namespace dapple
