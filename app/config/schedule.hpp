#pragma once

#include <vector>

#include "solver/model/problem.hpp"

namespace dapple {

/// The steps at which something is written.
struct Schedule {
    Step every = 0;           ///< Its multiples, if it is not 0,
    std::vector<Step> steps;  ///< and these, which are sorted.

    bool operator==(const Schedule&) const = default;

    [[nodiscard]] Step next_after(Step step) const;
    [[nodiscard]] bool is_due(Step step) const { return next_after(step - 1) == step; }
    /// How many fall in [0, end].
    [[nodiscard]] Step count_until(Step end) const;
};

}  // namespace dapple
