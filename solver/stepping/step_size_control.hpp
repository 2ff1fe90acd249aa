#pragma once

#include "solver/model/clock.hpp"

namespace dapple {

/// Chooses the size of controlled steps, in units of dt. Sizes are powers of two and steps end on their multiples, so a
/// few sets of coefficients serve for long, and the steps meet those of a given dt.
struct StepSizeControl {
    double size = 1;
    double largest_accepted = 0;  ///< Since the last event or switch.
    Step crawling_steps = 0;      ///< In a row, far smaller than that.
    // At a limit of stability every longer step fails, so after such a failure the next try waits.
    Step wait = 0, wait_after_failure = 0;
    bool has_grown = false;

    [[nodiscard]] Moment next_end(const Moment& from, const Clock& clock) const;

    // `error` is a share of what the tolerance allows, and `length` that of the step, which a break may have cut short.
    void accept(double error, double length, int order, double largest_size);
    void reject(double error, double length, int order);

    /// Whether time could not tell a shorter step apart.
    [[nodiscard]] static bool is_shortest(double length, const Moment& from, const Clock& clock);
    /// As on the way into a singularity that stays finite.
    [[nodiscard]] bool has_stalled() const { return crawling_steps > 20'000; }

    template <class Visit>
    void each_number(const Visit& visit) {
        visit(size, largest_accepted, crawling_steps, wait, wait_after_failure, has_grown);
    }
};

}  // namespace dapple
