#pragma once

#include "solver/runtime/placement.hpp"
#include "workflow/config/value.hpp"

namespace dapple {

/// Reads "auto", "all", or a list of indices.
DeviceRequest read_device_request(const Value& source);

}  // namespace dapple
