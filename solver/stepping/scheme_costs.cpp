#include "solver/stepping/scheme_costs.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

namespace dapple {

// A change of scheme builds kernels, which a short run would not earn back.
Step SchemeCosts::wait(bool is_implicit) const {
    constexpr double explicit_steps = 512, implicit_steps = 48;
    return static_cast<Step>(std::max((is_implicit ? implicit_steps : explicit_steps * patience) - steps, 0.0));
}

// Explicit steps are stiff if they hardly change the state. Whether implicit ones pay is known only once they run.
std::optional<std::string> SchemeCosts::verdict(bool is_implicit) {
    constexpr double implicit_change = 0.02, implicit_work = 24 * work_of_product, margin = 3;
    if (wait(is_implicit) > 0) return std::nullopt;
    const SchemeCosts counted = std::exchange(*this, {.explicit_pace = explicit_pace, .patience = patience});
    const double pace = counted.time / counted.work;
    if (is_implicit) {
        if (margin * pace >= 2 * explicit_pace) return std::nullopt;
        patience *= 4;
        return fmt::format("implicit steps took {:.2g} times the work of explicit ones", explicit_pace / pace);
    }
    if (margin * implicit_work * counted.travel / implicit_change >= counted.work) return std::nullopt;
    explicit_pace = pace;
    return fmt::format("the equations are stiff: an explicit step changed the state by only {:.1g} of its size", counted.travel / counted.steps);
}

}  // namespace dapple
