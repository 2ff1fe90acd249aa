#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Plans the output fields, diagnostics and spectra, and sizes the buffer of stored fields.
Observation plan_observation(Planning& planning);

}  // namespace dapple
