#include "solver/plan/window.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace dapple {

Span span_of(Role role, bool closes, bool opens) {
    if (role == Role::leads) return {closes && opens ? 2 : 1, opens ? 1 : 0, 0};
    return {closes ? 0 : 1, closes && opens ? 2 : 1, opens && role != Role::repeats ? 0 : 1};
}

void StepNotes::include(std::span<const std::int32_t> faults, Step first, Precision precision) {
    constexpr std::int32_t half_steps = 1 << 14;
    const std::size_t species = faults.size() / 2;
    const std::int32_t earliest = std::ranges::min(faults.first(species));
    const bool is_first_fault = earliest != no_fault && !has_fault();
    if (is_first_fault) faulty_step = first + earliest / 2 - 1;
    peaks.resize(species);
    for (std::size_t s = 0; s < species; ++s) {
        if (is_first_fault && faults[s] == earliest) faulty_species.push_back(s);
        const std::int32_t key = faults[species + s];
        if (key == no_fault) continue;
        const auto bits = static_cast<std::uint32_t>(half_steps - 1 - key / half_steps);
        const double change = precision == Precision::float32 ? double{std::bit_cast<float>(bits << 20U)}
                                                              : std::bit_cast<double>(std::uint64_t{bits} << 49U);
        peaks[s].include({change, first + key % half_steps / 2 - 1});
    }
}

}  // namespace dapple
