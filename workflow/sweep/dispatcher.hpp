#pragma once

#include "workflow/sweep/member.hpp"

namespace dapple {

/// Runs the members that are open, in their order and spread over the devices, until all have ended or a stop is
/// urgent. Updates their states, and returns the most members that shared a launch.
std::size_t run_members(const Sweep& sweep, std::vector<MemberState>& states, const std::vector<DeviceInfo>& devices,
                        StopControl& stop);

}  // namespace dapple
