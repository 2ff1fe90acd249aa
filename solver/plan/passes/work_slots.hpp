#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// Gives a slot of the work buffer to each value that the passes of one operator graph store, and sizes that buffer. A
/// subgraph overwrites what it alone has read for the last time, which keeps more of the work in cache.
void assign_work_slots(Planning& planning, std::vector<Pass>& passes);

}  // namespace dapple
