#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

/// A basis of the weighted sums of species that no reaction changes, with no negative weights where that is easily had.
/// Each has one weight for each species, and the least is 1. Species that are in no reaction are left out.
std::vector<std::vector<double>> sums_kept_by_reactions(const Problem& problem);

}  // namespace dapple
