#pragma once

#include "solver/model/builder/formula_reader.hpp"

namespace dapple {

/// Sets the problem's method and the reason for it, from the species' rates and initial values as parsed. The walls,
/// the noise and the cutoffs must be known.
void choose_method(const Model& model, const FormulaReader& formulas, const std::vector<SourcedFormula>& rates,
                   const std::vector<NodeId>& initial_values, const std::vector<NodeId>& other_formulas,
                   Problem& problem);

}  // namespace dapple
