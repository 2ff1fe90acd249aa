#pragma once

#include <array>
#include <limits>
#include <optional>
#include <string>
#include "solver/model/problem.hpp"

namespace dapple {

/// Counts the work of automatic steps, to choose among the schemes that are open. No clock has a part in that, so a run
/// repeats its bits. The unit of work is about one pass over the state.
struct SchemeCosts {
    /// Of the steps since the last verdict.
    struct Count {
        double steps = 0, work = 0, time = 0;
        double decays = 0;  ///< The time, multiplied by the reaction's fastest rate.
        double travel = 0;  ///< The sum of the greatest changes, each as a share of its species' size.
    };
    struct Candidate {
        /// When it last ran: its work for each unit of time, or of travel if it is implicit. 0 if it never has.
        double rate = 0;
        double savings = 0;  ///< That it would have brought lately.

        void rule_out() { rate = std::numeric_limits<double>::max(); }
        [[nodiscard]] bool is_ruled_out() const { return rate == std::numeric_limits<double>::max(); }
    };
    struct Change {
        Scheme scheme;
        std::string reason;
    };

    Count count;
    double latest_rate = 0;               ///< The work for each unit of time in the last window.
    std::array<Candidate, 3> candidates;  ///< strang, the other explicit scheme, and implicit.

    void include(const Count& window) {
        latest_rate = window.work / window.time;
        count = {count.steps + window.steps, count.work + window.work, count.time + window.time,
                 count.decays + window.decays, count.travel + window.travel};
    }
    Candidate& of(Scheme scheme) {
        return candidates.at(scheme == Scheme::strang ? 0 : scheme == Scheme::implicit ? 2 : 1);
    }
    /// The steps that the next verdict waits for.
    [[nodiscard]] Step wait(bool is_implicit) const;
    /// A scheme that would be cheaper, once that wait is over.
    std::optional<Change> verdict(const Problem& problem);

    template <class Visit>
    void each_number(const Visit& visit) {
        visit("costs.steps", count.steps);
        visit("costs.work", count.work);
        visit("costs.time", count.time);
        visit("costs.decays", count.decays);
        visit("costs.travel", count.travel);
        visit("costs.latest_rate", latest_rate);
        visit("costs.strang.rate", candidates[0].rate);
        visit("costs.strang.savings", candidates[0].savings);
        visit("costs.explicit.rate", candidates[1].rate);
        visit("costs.explicit.savings", candidates[1].savings);
        visit("costs.implicit.rate", candidates[2].rate);
        visit("costs.implicit.savings", candidates[2].savings);
    }
};

/// Of a product with the matrix of an implicit step, with its preconditioner and its sums.
double work_of_product(const Problem& problem);

}  // namespace dapple
