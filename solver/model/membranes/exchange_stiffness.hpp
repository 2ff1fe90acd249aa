#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// Adds to the problem's stiff terms those of surface species that hold a species of a volume. The measure of the
/// reaction sees only one cell, and so not these.
void find_stiff_exchanges(Problem& problem);

}  // namespace dapple
