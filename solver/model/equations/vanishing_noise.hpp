#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// A species' noise as a fluctuation, if its amplitude vanishes with the species as a root does. A normal draw would
/// then overshoot 0 at any step. The amplitude is as parsed.
std::optional<Fluctuation> as_fluctuation(Problem& problem, std::size_t species);

/// One that fluctuates, and has a derivative in its rate. The ripples of a series would seed it where it is absent.
/// The rates are as parsed.
const Species* find_moving_counts(const Problem& problem, const std::vector<NodeId>& rates);

}  // namespace dapple
