#include "solver/plan/window.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace dapple {

Span span_of(Role role, bool closes, bool opens) {
    if (role == Role::leads) return {closes && opens ? 2 : 1, opens ? 1 : 0, 0};
    return {closes ? 0 : 1, closes && opens ? 2 : 1, opens && role != Role::repeats ? 0 : 1};
}

// The first stage keeps its field, and each later one takes that of the one before the last. The numbers are those of
// StageWeights, in solver/schemes/rkl2.cpp.
void each_stage(const Plan& plan, const StagePlan& stages, Span span,
                const std::function<void(PassId, const Span&)>& enqueue) {
    const Stages& own = plan.stages.value();
    const auto change = [&](std::size_t number) { return own.changes.at(number <= 1 ? 0 : 1 + number % 2); };
    for (std::size_t substep = 0; substep < stages.substeps; ++substep) {
        for (std::size_t number = 1; number <= stages.stages; ++number) {
            const Program& program = plan.programs[number == 1              ? own.first
                                                   : number < stages.stages ? own.inner
                                                                            : own.last];
            RklStage stage = stages.stage(substep, number, 1);
            if (number == 3) stage.first += std::exchange(stage.older, 0);
            // Up to the third, a last stage would fetch its own field from memory only to give it no weight.
            const bool needs_own_field = number < stages.stages || number > 3;
            span.arguments = program.bind({change(number - 1), change(needs_own_field ? number : 1)},
                                          {stage.previous, stage.older, stage.first, stage.rate,
                                           number + 1 == stages.stages ? 1.0 : 0.0, stage.fraction});
            span.arguments.substep = static_cast<std::int32_t>(substep);
            for (const PassId pass : program.passes) enqueue(pass, span);
        }
    }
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
