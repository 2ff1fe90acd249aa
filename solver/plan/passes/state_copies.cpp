#include "solver/plan/passes/state_copies.hpp"

#include <algorithm>

namespace dapple {

void plan_state_copies(Planning& planning) {
    const Problem& problem = planning.problem;
    Plan& plan = planning.plan;
    StateCopies& copies = plan.copies;
    const bool is_checked = problem.step_control != StepControl::none;
    const bool is_noisy =
        std::ranges::any_of(problem.species, [&](const Species& own) { return problem.is_noisy(own); });
    copies.count = !is_checked ? 1 : is_noisy ? 3 : 2;
    const std::size_t state_bytes = plan.buffers[plan.state].bytes;
    while (planning.options.has_spare_memory && copies.buffers.size() < copies.count)
        copies.buffers.push_back(plan.add_subdomain_buffer("copies", state_bytes));
    // A step and its half, and two more where the step changes or is cut short.
    if (is_checked && planning.options.has_spare_memory) plan.coefficient_sets = 4;

    constexpr std::size_t gpu_group = 256, values_per_group = 4096;
    copies.group_size = planning.limits.prefers_serial ? 1 : gpu_group;
    copies.groups = std::min<std::size_t>(divide_up(state_bytes / planning.real_size(), values_per_group),
                                          planning.limits.prefers_serial ? 64 : 512);
    copies.partials = plan.add_buffer("staging", copies.groups * problem.species.size() * 4 * planning.real_size());
}

}  // namespace dapple
