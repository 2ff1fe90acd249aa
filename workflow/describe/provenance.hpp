#pragma once

#include "checkpoints/format.hpp"
#include "solver/runtime/placement.hpp"

namespace dapple {

Provenance provenance_of(const Problem& problem, const Placement& placement);

/// Warns if a continued run may not reach the bits of one that never stopped.
void warn_of_changes(const Provenance& before, const Provenance& now, Listener& listener);

}  // namespace dapple
