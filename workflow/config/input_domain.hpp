#pragma once

#include "workflow/config/input_section.hpp"

// Where the domain rests on an input.
namespace dapple {

/// Those of the input that domain.like names, or none. It fills in domain.points and domain.size, and removes the key,
/// since the copy of an input in a run has no calibration.
std::vector<AxisSpan> follow_input(Value& document, const InputContext& context);

/// A sentence for the message about an empty shape or compartment, if the stored numbers of its inputs would fill it.
/// `inputs` is the section as the user wrote it.
std::string advise_raw(Value inputs, const InputContext& context, FormulaReader& formulas, Problem problem);

}  // namespace dapple
