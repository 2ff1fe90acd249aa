#pragma once

#include "solver/model/builder/formula_reader.hpp"

namespace dapple {

/// Reads the species, and chooses the scheme that will split their rates. The domain must be known.
/// Returns the rates as they were parsed.
std::vector<NodeId> read_equations(const Model& model, FormulaReader& formulas, Problem& problem);

}  // namespace dapple
