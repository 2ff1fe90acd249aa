#pragma once

#include "app/config/configuration.hpp"
#include "solver/device/devices.hpp"
#include "solver/plan/plan.hpp"

namespace dapple {

/// What one process sees. Processes with the same host share its devices.
struct Machine {
    std::string host;
    std::vector<DeviceInfo> devices;
};

/// A problem's devices, and its plan there.
struct Placement {
    std::vector<Seat> seats;
    DeviceLimits limits;  ///< What all of them meet, and the plan was made for.
    Plan plan;
    std::size_t idle_seats = 0;  ///< Asked for, but the grid has no planes for them.
};

/// The machines are by rank. Throws DeviceError if the devices will not do, and says then what would fit.
Placement place_on_ranks(const Problem& problem, const DeviceRequest& request, const std::vector<Machine>& machines);

/// The same in one process.
Placement place(const Problem& problem, const DeviceRequest& request, const std::vector<DeviceInfo>& devices);

/// Runs work that places a problem and starts it. If the driver proves unfit and the request leaves a choice, that
/// device is never taken again, and the work is repeated.
void on_fit_devices(const DeviceRequest& request, const std::function<void()>& work);

/// The devices that a request stands for, best first; for `auto`, all that it could take.
std::vector<DeviceInfo> eligible_devices(Precision precision, const DeviceRequest& request,
                                         std::vector<DeviceInfo> devices);

}  // namespace dapple
