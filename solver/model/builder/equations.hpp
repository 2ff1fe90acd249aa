#pragma once

#include "solver/model/builder/formula_reader.hpp"

namespace dapple {

/// Reads the species, and chooses the scheme that will split their rates. The domain must be known.
/// Returns the rates as they were parsed. The reaction is split off if that of `like` is, where there is one.
std::vector<NodeId> read_equations(const Model& model, FormulaReader& formulas, Problem& problem, const Problem* like);

}  // namespace dapple
