#pragma once

#include <nlohmann/json.hpp>
#include "workflow/config/request.hpp"

namespace dapple {

/// Runs a configuration as it is, with finer steps and on a finer grid, and reports the errors that these show. The
/// `tolerance` is the error to aim for, as a share of each species' range.
nlohmann::ordered_json converge(const RunRequest& run, double tolerance, Listener& listener);

}  // namespace dapple
