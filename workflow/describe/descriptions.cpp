#include "workflow/describe/descriptions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "solver/model/spectral/taper.hpp"

namespace dapple {

std::string describe_assignment(const Assignment& assignment, const Placement& placement) {
    std::string text = describe_device(assignment.device);
    if (placement.assignments.back().rank > 0) text += fmt::format(" of rank {}", assignment.rank);
    if (const std::size_t all = placement.plan.decomposition.subdomains; all > 1)
        text += fmt::format(": {} of {} subdomains", assignment.subdomains.count, all);
    return text;
}

std::string describe_layout(const Problem& problem, const Plan& plan) {
    const char* plural = plan.decomposition.subdomains == 1 ? "" : "s";
    if (plan.decomposition.is_by_rows)
        return fmt::format("{} slab{}, with halos of {} planes", plan.decomposition.subdomains, plural,
                           plan.decomposition.reach);
    if (!tapered_axis(problem)) return fmt::format("transpose, {} subdomain{}", plan.decomposition.subdomains, plural);
    return fmt::format("halo of width {}, {} slab{}", problem.numerics.halo_width.value(),
                       plan.decomposition.subdomains, plural);
}

std::optional<std::string> explain_idle_devices(const Problem& problem, const Placement& placement) {
    if (placement.idle_devices == 0) return std::nullopt;
    const std::size_t used = placement.assignments.size();
    return fmt::format("using {} of the {} devices, since {}", used, used + placement.idle_devices,
                       problem.locations.box ? "a model on a surface alone is not divided"
                       : problem.grid.dimensions == 1
                           ? "a 1D problem is not divided"
                           : describe_points(problem.grid) + " points have no planes for more");
}

std::string describe_ffts(const Plan& plan) {
    if (plan.decomposition.is_by_rows) return "stencils";
    if (!plan.uses_library()) return "fused";
    const auto is_fused = [](const Pass& pass) {
        const auto* operators = std::get_if<GraphPass>(&pass);
        return std::holds_alternative<LinePass>(pass) || (operators != nullptr && operators->fft);
    };
    return std::any_of(plan.passes.begin(), plan.passes.end(), is_fused) ? "fused and VkFFT" : "VkFFT";
}

std::string describe_input(const InputSource& source, std::size_t dimensions) {
    return fmt::format("{}: {} values from {:.6g} to {:.6g}, {}{}", source.name,
                       describe_points({dimensions, source.points}), source.range.low, source.range.high,
                       source.resampling,
                       source.calibration.empty() ? "" : "; by its calibration they are " + source.calibration);
}

void announce_inputs(const Configuration& configuration, Listener& listener) {
    for (const InputSource& source : configuration.input_sources) {
        listener.note("input " + describe_input(source, configuration.problem.box().dimensions));
        if (!source.distortion.empty()) listener.warn(fmt::format("input {}: {}", source.name, source.distortion));
    }
}

std::string describe_steps(const Configuration& configuration) {
    const Clock& clock = configuration.problem.clock;
    if (configuration.problem.seeks_steady_state) return "automatic steps to a steady state";
    return fmt::format("{} steps to t = {:.12g}", clock.is_automatic ? "automatic" : std::to_string(configuration.end),
                       clock.time(configuration.end));
}

}  // namespace dapple
