#pragma once

#include "app/config/formulas.hpp"

namespace dapple {

/// Reads the species, and chooses the scheme that will split their rates. The domain must be known.
/// Returns the rates as they were parsed.
std::vector<NodeId> read_equations(Value& document, FormulaReader& formulas, Problem& problem);

}  // namespace dapple
