#pragma once

#include "solver/model/clock.hpp"
#include "solver/support/files.hpp"

namespace dapple {

/// "000000000500": files are named by step.
std::string step_name(Step step);
/// The step of a name that is a step name followed by exactly `suffix`.
std::optional<Step> step_of(const Path& path, std::string_view suffix);

}  // namespace dapple
