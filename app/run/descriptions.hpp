#pragma once

#include "app/config/configuration.hpp"
#include "app/run/placement.hpp"

// Devices, grids and plans in words.
namespace dapple {

/// What to install.
std::string driver_advice();
DeviceError no_device_error();

/// "0, NVIDIA H100 (GPU)".
std::string describe_device(const DeviceInfo& device);
/// The same, with its rank and its shards where there are several.
std::string describe_seat(const Seat& seat, const Placement& placement);
/// "transpose, 4 shards", or "halo of width 16, 4 slabs".
std::string describe_layout(const Problem& problem, const Plan& plan);
/// Why some devices stay idle, if they do.
std::optional<std::string> explain_idle_seats(const Problem& problem, const Placement& placement);
/// "fused", "VkFFT", or "fused and VkFFT".
std::string describe_route(const Plan& plan);
/// Its shape, its range and its resampling.
std::string describe_input(const InputSource& source, std::size_t dimensions);
void announce_inputs(const Configuration& configuration);
/// "512 x 64".
std::string describe_points(const Grid& grid);

}  // namespace dapple
