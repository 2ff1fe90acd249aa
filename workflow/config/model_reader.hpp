#pragma once

#include "solver/model/model.hpp"
#include "solver/model/problem.hpp"
#include "workflow/config/value.hpp"
#include "workflow/inputs/calibration.hpp"

namespace dapple {

/// Checks the shape of the sections that state the model, and fills in their defaults. It reads no formula.
/// `like` is of the input that the domain follows, if any.
Model read_model(Value& document, double default_start, const std::vector<AxisSpan>& like);

/// Takes out the method and the scheme that note_choices() has filled in, so that they do not count as asked for.
void forget_choices(Value& document);
/// Fills in the defaults that follow from the equations.
void note_choices(Value& document, const Problem& problem);

}  // namespace dapple
