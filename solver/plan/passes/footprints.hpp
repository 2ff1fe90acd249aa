#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Gives each pass its side, and sizes what follows from that: mode tables, reflections and mailboxes. It comes last.
void plan_footprints(Planning& planning);

}  // namespace dapple
