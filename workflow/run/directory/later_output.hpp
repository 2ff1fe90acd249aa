#pragma once

#include "workflow/run/directory/run_directory.hpp"
#include "workflow/run/directory/starting_point.hpp"

namespace dapple {

/// A run drops the frames, pictures and rows after its starting step, and computes them again. If it would not compute
/// them all, as with an earlier end or other outputs, this moves them aside first: the whole run if it starts from the
/// beginning, and else into its subdirectory earlier-N.
void keep_later_output(RunDirectory& directory, StartingPoint& start);

}  // namespace dapple
