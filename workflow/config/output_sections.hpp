#pragma once

#include "workflow/config/configuration.hpp"

namespace dapple {

/// Reads when `output`, `diagnostics` and `checkpoint` write, once the end and the default interval are known. The
/// problem's clock learns those times.
void read_schedules(Value& document, FormulaReader& formulas, Problem& problem, Configuration& configuration);

}  // namespace dapple
