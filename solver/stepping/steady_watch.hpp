#pragma once

#include <optional>
#include <string>
#include "solver/stepping/error_norm.hpp"

namespace dapple {

/// Tells, window by window, whether a run has come to rest or never will. Its times are those since the start.
struct SteadyWatch {
    bool is_steady = false;
    double quiet_since = 0;  ///< The end of the last window in which something changed.
    // Of a level that follows all species: its last value and direction, where it last turned, how often it has, and
    // the greatest swings in this round of turns and the one before.
    double level = 0, direction = 0, extreme = 0, turns = 0, swing = 0, earlier_swing = 0;

    struct Window {
        double end = 0;
        Step steps_taken = 0;
        double least_time = 0;  ///< In less, a slow change may not show.
    };

    /// Returns what it has seen, if there is no steady state. The sizes include the comparisons.
    std::optional<std::string> include(const Problem& problem, const Window& window, const Sizes& sizes,
                                       const std::vector<Comparison>& comparisons);

    template <class Visit>
    void each_number(const Visit& visit) {
        visit("steady.is_steady", is_steady);
        visit("steady.quiet_since", quiet_since);
        visit("steady.level", level);
        visit("steady.direction", direction);
        visit("steady.extreme", extreme);
        visit("steady.turns", turns);
        visit("steady.swing", swing);
        visit("steady.earlier_swing", earlier_swing);
    }

private:
    bool keeps_swinging(double next_level);
};

}  // namespace dapple
