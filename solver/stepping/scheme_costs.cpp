#include "solver/stepping/scheme_costs.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <utility>

namespace dapple {

// A change of scheme builds kernels, which a short run would not earn back.
Step SchemeCosts::wait(bool is_implicit) const {
    constexpr double explicit_steps = 512, implicit_steps = 48;
    return static_cast<Step>(std::max((is_implicit ? implicit_steps : explicit_steps * patience) - steps, 0.0));
}

// Explicit steps are stiff if they change the state far less than the tolerance would allow. Whether implicit ones pay
// is known only once they run, so a try needs a margin, unless the reaction's stability is plainly the limit.
std::optional<std::string> SchemeCosts::verdict(const Problem& problem, Step steps_taken) {
    constexpr double products_in_step = 12, margin = 6, worth_returning = 1.5;
    constexpr double least_points_worked = 2e8, least_steps = 2e4;
    const bool is_implicit = problem.numerics.is_implicit();
    if (wait(is_implicit) > 0) return std::nullopt;
    const SchemeCosts counted = std::exchange(*this, {.explicit_pace = explicit_pace, .patience = patience});
    const double pace = counted.time / counted.work;
    if (is_implicit) {
        if (worth_returning * pace >= explicit_pace) return std::nullopt;
        patience *= 4;
        return fmt::format("implicit steps took {:.2g} times the work of explicit ones", explicit_pace / pace);
    }
    const bool is_bounded = 2 * counted.bounded_steps > counted.steps;
    const auto taken = static_cast<double>(steps_taken);
    const bool is_long =
        taken >= least_steps ||
        taken * counted.work / counted.steps * static_cast<double>(volume(problem.grid.points)) >= least_points_worked;
    const double implicit_steps = counted.travel / std::cbrt(10 * problem.tolerance);
    if (!(is_bounded || is_long) ||
        (is_bounded ? 1 : margin) * implicit_steps * products_in_step * work_of_product >= counted.work)
        return std::nullopt;
    explicit_pace = pace;
    return fmt::format("the equations are stiff: an explicit step changed the state by only {:.1g} of its size",
                       counted.travel / counted.steps);
}

}  // namespace dapple
