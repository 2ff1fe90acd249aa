#pragma once

#include <optional>
#include <string>
#include "solver/model/problem.hpp"

namespace dapple {

/// Counts the work of automatic steps, to choose between explicit and implicit ones. No clock has a part in that, so a
/// run repeats its bits. The unit of work is about one pass over the state.
struct SchemeCosts {
    // Since the last verdict.
    double steps = 0, work = 0, time = 0;
    double bounded_steps = 0;  ///< Those near the limit of their reaction's stability.
    double travel = 0;         ///< The sum of the greatest changes, each as a share of its species' size.

    double explicit_pace = 0;  ///< The time for each unit of work, when explicit steps were given up.
    double patience = 1;       ///< It grows whenever implicit steps have not paid.

    void include(double window_steps, double window_work, double window_time, double change) {
        steps += window_steps, work += window_work, time += window_time, travel += change;
    }
    /// The steps that the next verdict waits for.
    [[nodiscard]] Step wait(bool is_implicit) const;
    /// Why the other kind of step would be cheaper, once that wait is over.
    std::optional<std::string> verdict(const Problem& problem, Step steps_taken);

    template <class Visit>
    void each_number(const Visit& visit) {
        visit("costs.steps", steps);
        visit("costs.bounded_steps", bounded_steps);
        visit("costs.work", work);
        visit("costs.time", time);
        visit("costs.travel", travel);
        visit("costs.explicit_pace", explicit_pace);
        visit("costs.patience", patience);
    }
};

/// Of a product with the matrix of an implicit step, with its preconditioner and its sums.
inline constexpr double work_of_product = 12;

}  // namespace dapple
