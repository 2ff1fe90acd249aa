#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// A species that is next to nothing somewhere, and that would grow there, now or later. A transform spreads its
/// rounding over the whole line, so ahead of such a front the rounding would grow in its place.
///
/// It follows the reaction alone from the initial values at scattered points. Wherever some species are and stay
/// nothing, it asks whether they would grow beside any state that the others reach. Species with a cutoff are left out.
std::optional<std::size_t> find_invader(Problem& problem, const std::vector<NodeId>& rates,
                                        const std::vector<NodeId>& initial_values);

}  // namespace dapple
