#pragma once

#include "solver/builder/formula_reader.hpp"

namespace dapple {

/// Gives the scope and the problem the indices, species, inputs, parameters and definitions of an expanded model, in
/// whatever order they depend on each other. `formulas` reads with that scope.
void declare_names(const Model& model, const ParameterValues& values, FormulaReader& formulas, Scope& scope,
                   Problem& problem);

/// The real fields that names in a list of outputs stand for, such as all members of a family. Those that are listed
/// whole join the problem's composites.
std::vector<SourceText> fields_named(const std::vector<SourceText>& names, const Scope& scope, Problem& problem);

}  // namespace dapple
