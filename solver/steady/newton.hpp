#pragma once

#include "solver/steady/steady_system.hpp"
#include "solver/support/listener.hpp"

namespace dapple {

/// A correction below this, in the scales of the species, ends Newton's method.
inline constexpr double newton_goal = 1e-9;

/// Damped Newton's method from the system's state, which must have begun. Throws Divergence if it finds none.
void find_steady_state(SteadySystem& system, Listener& listener = no_listener());

/// After Newton's method has passed over the shifts: the length of the residual's part along them.
double drift_of(SteadySystem& system);

}  // namespace dapple
