#include "solver/plan/window.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace dapple {

Span span_of(Role role, bool closes, bool opens) {
    if (role == Role::leads) return {closes && opens ? 2 : 1, opens ? 1 : 0, 0};
    return {closes ? 0 : 1, closes && opens ? 2 : 1, opens && role != Role::repeats ? 0 : 1};
}

std::optional<Divergence> find_divergence(const Problem& problem, Step first, std::span<const std::int32_t> faults) {
    const std::int32_t earliest = *std::min_element(faults.begin(), faults.end());
    if (earliest == no_fault) return std::nullopt;
    std::vector<std::string> names;
    for (std::size_t s = 0; s < faults.size(); ++s) {
        if (faults[s] == earliest) names.push_back(problem.species[s].name);
    }
    const Step step = first + earliest / 2;
    return Divergence(fmt::format("species {} stopped being finite at t = {:.12g} (step {})", fmt::join(names, ", "),
                                  problem.clock.time(step), step));
}

}  // namespace dapple
