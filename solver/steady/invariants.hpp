#pragma once

#include "solver/runtime/workspace.hpp"
#include "solver/steady/dense.hpp"

namespace dapple {

/// Weighted sums of the species that no rate changes. Each has one weight for each species.
struct Invariants {
    Columns at_each_point;
    Columns over_the_volume;  ///< They include the others.
};

/// By trial, from the rates of some states about this one. `capacities` weigh the cells, by species.
Invariants find_invariants(const Problem& problem, const HostState& state, const std::vector<double>& scales,
                           const HostState& capacities, const std::function<HostState(const HostState&)>& rates_at);

/// The axes along which any steady state can be shifted.
std::vector<std::size_t> axes_of_shifts(const Problem& problem);

/// The same model as one system in double precision, with no events and no noise. Throws InputError if it has no
/// steady states to speak of.
Problem steady_problem(const Problem& problem, const std::map<std::string, double>& assigned);

}  // namespace dapple
