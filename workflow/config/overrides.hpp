#pragma once

#include "workflow/config/value.hpp"

namespace dapple {

/// Applies each "dotted.key=YAML" of --set in turn. A key replaces its alternatives: time.steps replaces time.end.
void apply_overrides(Value& document, const std::vector<std::string>& settings, const char* option = "--set");

}  // namespace dapple
