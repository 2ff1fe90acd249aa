#pragma once

#include "solver/model/clock.hpp"

namespace dapple {

/// Equal steps that are taken and judged together, so that the device is seldom waited for.
struct Window {
    Moment end;
    Step steps = 1;
    double step = 1;  ///< In units of dt.
};

/// Chooses controlled steps, in units of dt. Those that stand in for a given dt are powers of two and end on their
/// multiples, so that they meet its steps. Automatic ones have four sizes in each doubling. Either way a few sets of
/// coefficients serve for long.
struct StepSizeControl {
    double size = 1;
    Step window_steps = 1;
    double largest_accepted = 0;  ///< Since the last event or switch.
    Step crawling_steps = 0;      ///< In a row, far smaller than that.
    // At a limit of stability every longer step fails, so after such a failure the next try waits for so many steps.
    Step wait = 0, wait_after_failure = 0;
    bool has_grown = false;

    /// Of at most `most_steps`. It ends at the limit, or before it.
    [[nodiscard]] Window next_window(const Moment& from, const Moment& limit, Step most_steps,
                                     const Clock& clock) const;

    /// After an event or a switch, with the fastest rate of the reaction in units of dt.
    void restart(double rate);

    /// What limits the steps after a window that has passed.
    struct Room {
        double error = 0;  ///< As a share of what the tolerance allows.
        int power = 3;     ///< Of the step, with which that grows.
        double largest_size = 1;
        Step most_steps = 1;
    };
    void accept(const Window& window, const Room& room, const Clock& clock);
    void reject(const Window& window, double error, int power, const Clock& clock);

    /// Whether time could not tell a shorter step apart.
    [[nodiscard]] static bool is_shortest(double length, const Moment& from, const Clock& clock, double least_time);
    /// As on the way into a singularity that stays finite.
    [[nodiscard]] bool has_stalled() const { return crawling_steps > 100'000; }

    /// All but the window's steps.
    template <class Visit>
    void each_number(const Visit& visit) {
        visit("size.size", size);
        visit("size.largest_accepted", largest_accepted);
        visit("size.crawling_steps", crawling_steps);
        visit("size.wait", wait);
        visit("size.wait_after_failure", wait_after_failure);
        visit("size.has_grown", has_grown);
        visit("size.window_steps", window_steps);
    }
};

}  // namespace dapple
