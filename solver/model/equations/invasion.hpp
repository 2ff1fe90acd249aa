#pragma once

#include "solver/model/host/state_sample.hpp"

namespace dapple {

/// A species that is next to nothing somewhere, and that would grow there, now or later. A transform spreads its
/// rounding over the whole line, so ahead of such a front the rounding would grow in its place.
///
/// It follows the reaction alone from the state at some points. Wherever some species are and stay nothing, it asks
/// whether they would grow beside any state that the others reach. Species with a cutoff are left out.
std::optional<std::size_t> find_invader(Problem& problem, const StateSample& state, bool counts_empty_species);

/// Whether there is any state for which that could find one. It errs towards yes.
bool may_invade(Problem& problem);

}  // namespace dapple
