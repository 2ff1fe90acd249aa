#pragma once

#include "solver/builder/formula_reader.hpp"

namespace dapple {

/// The derivatives in ddt(c) meet the walls as those of the formula around it do: in the rate of `owner`, or with no
/// owner as plain ones. This refuses the formula where that would differ from how c's own do. All walls must be known.
void check_held_rates(const SourcedFormula& formula, const Species* owner, FormulaReader& formulas, Problem& problem);

}  // namespace dapple
