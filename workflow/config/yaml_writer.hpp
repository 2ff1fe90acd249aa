#pragma once

#include "workflow/config/value.hpp"

namespace dapple {

/// YAML that parses back to the same tree.
std::string to_yaml(const Value& root);

}  // namespace dapple
