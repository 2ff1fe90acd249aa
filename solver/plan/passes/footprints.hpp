#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Gives each pass its slab layout, and sizes what follows from that: mode tables, reflections and the buffers of
/// messages. It comes last.
void plan_footprints(Planning& planning);

}  // namespace dapple
