#pragma once

#include <optional>
#include <string>

#include "workflow/config/value.hpp"

namespace dapple {

/// The seconds in "30 s", "15 min", "2 h", "23:50:00" or "2-12:00:00"; none for any other text.
std::optional<double> parse_wall_time(const std::string& text);

/// An interval of simulated time. It refuses a wall time.
SourceText simulated_interval(const Value& source);

}  // namespace dapple
