#pragma once

#include "solver/model/local/geometry_fields.hpp"

// Integrals of a formula of position between neighbouring centres. Interval bounds find its layers, however thin.
namespace dapple {

/// The values of one of the problem's segment means, by cell.
std::function<double(const Index3&)> segment_field(const Problem& problem, const GeometryField& field);

/// Whether some segment has a much greater resistance than its two ends show.
bool hides_resistance(const Problem& problem, NodeId diffusivity, std::size_t axis);

}  // namespace dapple
