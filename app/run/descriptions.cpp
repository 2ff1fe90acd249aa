#include "app/run/descriptions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "app/console.hpp"
#include "solver/model/taper.hpp"

namespace dapple {

std::string driver_advice() {
    return "Install a driver; on Debian or Ubuntu:\n"
           "  any CPU     apt install pocl-opencl-icd\n"
           "  NVIDIA GPU  the NVIDIA driver, with nvidia-opencl-icd on Debian\n"
           "  AMD GPU     ROCm's OpenCL: rocm-opencl-icd, or AMD's rocm-opencl-runtime. Mesa's Clover is too old\n"
           "  Intel GPU   Intel's compute runtime: apt install intel-opencl-icd";
}

DeviceError no_device_error() { return DeviceError{"no OpenCL device was found. " + driver_advice()}; }

std::string describe_device(const DeviceInfo& device) {
    return fmt::format("{}, {} ({})", device.index, device.name, device.is_gpu ? "GPU" : "CPU");
}

std::string describe_seat(const Seat& seat, const Placement& placement) {
    std::string text = describe_device(seat.device);
    if (placement.seats.back().rank > 0) text += fmt::format(" of rank {}", seat.rank);
    if (const std::size_t all = placement.plan.cut.shards; all > 1)
        text += fmt::format(": {} of {} shards", seat.shards.count, all);
    return text;
}

std::string describe_layout(const Problem& problem, const Plan& plan) {
    const char* plural = plan.cut.shards == 1 ? "" : "s";
    if (!tapered_axis(problem)) return fmt::format("transpose, {} shard{}", plan.cut.shards, plural);
    return fmt::format("halo of width {}, {} slab{}", problem.halo_width.value(), plan.cut.shards, plural);
}

std::optional<std::string> explain_idle_seats(const Problem& problem, const Placement& placement) {
    if (placement.idle_seats == 0) return std::nullopt;
    const std::size_t used = placement.seats.size();
    return fmt::format("using {} of the {} devices, since {}", used, used + placement.idle_seats,
                       problem.grid.dimensions == 1
                           ? "a 1D problem is not divided"
                           : describe_points(problem.grid) + " points have no planes for more");
}

std::string describe_route(const Plan& plan) {
    if (!plan.uses_library()) return "fused";
    const auto is_fused = [](const Pass& pass) {
        const auto* flow = std::get_if<FlowPass>(&pass);
        return std::holds_alternative<LinePass>(pass) || (flow != nullptr && flow->route);
    };
    return std::any_of(plan.passes.begin(), plan.passes.end(), is_fused) ? "fused and VkFFT" : "VkFFT";
}

std::string describe_input(const InputSource& source, std::size_t dimensions) {
    return fmt::format("{}: {} values from {:.6g} to {:.6g}, {}", source.name,
                       describe_points({dimensions, source.points}), source.range.low, source.range.high,
                       source.resampling);
}

void announce_inputs(const Configuration& configuration) {
    for (const InputSource& source : configuration.input_sources) {
        say("input " + describe_input(source, configuration.problem.grid.dimensions));
        if (!source.distortion.empty()) warn(fmt::format("input {}: {}", source.name, source.distortion));
    }
}

std::string describe_points(const Grid& grid) { return fmt::format("{}", fmt::join(grid.on_axes(grid.points), " x ")); }

}  // namespace dapple
