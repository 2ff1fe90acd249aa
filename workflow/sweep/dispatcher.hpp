#pragma once

#include "workflow/sweep/member.hpp"

namespace dapple {

/// The open members that one process runs, and its devices.
struct SweepShare {
    std::vector<std::size_t> members;
    std::vector<DeviceInfo> devices;
};

/// Runs those in their order and spread over the devices, until all have ended or a stop is urgent. Updates their
/// states, and returns the most members that shared a launch.
std::size_t run_members(const Sweep& sweep, const SweepShare& share, std::vector<MemberState>& states,
                        StopControl& stop);

}  // namespace dapple
