#pragma once

#include <nlohmann/json.hpp>
#include "workflow/config/configuration.hpp"

namespace dapple {

/// What `dapple check` finds: how the rates are split, the plan, and the memory and disk that a run takes.
nlohmann::ordered_json report_plan(const Configuration& configuration, const Path& directory,
                                   const Placement& placement);

}  // namespace dapple
