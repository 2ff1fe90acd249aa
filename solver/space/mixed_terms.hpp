#pragma once

#include "solver/linear/linear_system.hpp"

namespace dapple {

/// The terms of a system, with each argument of second order in a term of fourth order as one more species. That has
/// closed walls.
struct MixedTerms {
    MixedTerms(Planning& planning, const LinearSystem& system);

    [[nodiscard]] const Species& species_of(std::size_t part) const {
        return wider.species[wider.species.size() - parts.size() + part];
    }

    std::vector<NodeId> parts;  ///< Those arguments.
    std::vector<NodeId> terms;
    Problem wider;  ///< With their species.
};

/// Adds the equation that a species is its part's value.
void add_inner_part(MixedSystem& mixed, const Species& species, Formula value, Formula capacity);

}  // namespace dapple
