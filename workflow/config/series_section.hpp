#pragma once

#include "workflow/config/input_section.hpp"

namespace dapple {

/// Whether an entry of `inputs` is a function of time, and not a field.
bool is_series_entry(Value& entry);

/// Loads it, or with no directory takes only what the entry says. The entry then names the copy in
/// the run directory.
void read_series_entry(Value& entry, const InputContext& context, FormulaReader& formulas, Problem& problem);

Path stored_series_path(const SeriesInput& input);

}  // namespace dapple
