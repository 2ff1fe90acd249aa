#pragma once

#include <vector>
#include "solver/model/clock.hpp"

namespace dapple {

/// The steps at which something is written.
struct Schedule {
    double every = 0;         ///< Its multiples, if it is not 0, in units of the clock's dt;
    std::vector<Step> steps;  ///< and these, which are sorted.
    Clock clock{};

    bool operator==(const Schedule& other) const {
        return every * clock.dt == other.every * other.clock.dt && steps == other.steps;
    }

    [[nodiscard]] bool is_empty() const { return every == 0 && steps.empty(); }
    [[nodiscard]] Step next_after(Step step) const;
    [[nodiscard]] bool is_due(Step step) const { return next_after(step - 1) == step; }
    /// How many fall in [0, end].
    [[nodiscard]] Step count_until(Step end) const;

private:
    [[nodiscard]] Step multiple(Step count) const;
    [[nodiscard]] Step multiples_until(Step step) const;
};

}  // namespace dapple
