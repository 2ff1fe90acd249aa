#pragma once

#include "solver/model/membranes/membrane_fields.hpp"
#include "solver/plan/plan.hpp"

// Pointwise formulas of programs that follow where a species lives. Without locations, that is the shape.
namespace dapple {

/// The formula where the species lives, and the other one elsewhere.
Formula where_it_lives(Planning& planning, const Species& species, Formula formula, Formula elsewhere);

/// What a cell holds of a location, over the volume of a whole cell in a box.
Formula weight_in(Planning& planning, const Location& location);

/// A field of a species less its mean where that lives, and 0 elsewhere.
Formula without_mean(Planning& planning, const Species& species, Formula field);

/// A pointwise formula, with the positions and inputs of the surface if the species lives on one.
Formula as_seen_by(Planning& planning, const Species& species, Formula formula);

/// The same of the terms of its rate that need no other cell; and 0 where it is absent.
Formula reaction_in_cell(Planning& planning, const Species& species, Formula pointwise_terms);

/// What stands for a coordinate or an input on a wall. Any other leaf stays.
Formula leaf_on_wall(const LocationFields& fields, Formula leaf, std::size_t wall);

}  // namespace dapple
