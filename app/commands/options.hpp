#pragma once

#include "app/commands/commands.hpp"
#include "workflow/config/configuration.hpp"
#include "workflow/run/stop_control.hpp"

// The options that several commands share.
namespace dapple {

StopLimits stop_limits(const Options& options);

}  // namespace dapple
