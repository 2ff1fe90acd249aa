#pragma once

#include <functional>
#include "solver/opencl/devices.hpp"
#include "solver/plan/plan.hpp"
#include "solver/runtime/links/survey.hpp"
#include "solver/support/listener.hpp"

namespace dapple {

struct DeviceRequest {
    enum class Kind { automatic, all, listed };
    Kind kind = Kind::automatic;
    std::vector<std::size_t> indices{};  ///< One for each context.
    LinkChoice links = LinkChoice::automatic;
};

/// What one process sees. Processes with the same host share the devices that have one identity.
struct Machine {
    std::string host;
    std::vector<DeviceInfo> devices;
};

/// A problem's devices, and its plan there.
struct Placement {
    std::vector<Assignment> assignments;
    DeviceLimits limits;  ///< What all of them meet, and the plan was made for.
    PlanOptions options;
    Plan plan;
    std::size_t idle_devices = 0;  ///< Asked for, but the grid has no planes for them.
    std::size_t needed_bytes = 0;  ///< On the fullest device, without what the plan takes only because there is room.

    [[nodiscard]] std::size_t fullest_device_bytes() const;
};

using LinkProbe = LinkSurvey (*)(const std::vector<Assignment>& assignments);

/// The machines are by rank. Throws DeviceError if the devices will not do, and says then what would fit.
Placement place_on_ranks(const Problem& problem, const DeviceRequest& request, const std::vector<Machine>& machines,
                         Listener& listener = no_listener(), LinkProbe probe = survey_links);

/// The same in one process.
Placement place(const Problem& problem, const DeviceRequest& request, const std::vector<DeviceInfo>& devices,
                Listener& listener = no_listener());

/// The same model under other numerics, on the same devices. Throws DeviceError if it does not fit there.
Placement place_again(const Problem& problem, const Placement& before);

/// Runs work that places a problem and starts it. If the driver proves unfit and the request leaves a choice, that
/// device is never taken again, and the work is repeated. It serves a single process only.
void on_fit_devices(const DeviceRequest& request, Listener& listener, const std::function<void()>& work);

/// All the devices that a request stands for, dealt among ranks that each work alone. They get no subdomains.
std::vector<Assignment> deal_devices(Precision precision, const DeviceRequest& request,
                                     const std::vector<Machine>& machines, Listener& listener = no_listener());

/// The devices that a request stands for, best first; for `auto`, all that it could take.
std::vector<DeviceInfo> eligible_devices(Precision precision, const DeviceRequest& request,
                                         std::vector<DeviceInfo> devices, Listener& listener = no_listener());

}  // namespace dapple
