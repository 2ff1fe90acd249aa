#pragma once

#include "solver/builder/formula_reader.hpp"

namespace dapple {

/// Gives the problem its reactions, each written out over the indices in its equation, and with `molecules` their
/// fluctuations. Returns the formulas that they were made from.
std::vector<SourcedFormula> read_reactions(const Model& model, FormulaReader& formulas, Problem& problem);

}  // namespace dapple
