#pragma once

#include "solver/model/local/geometry.hpp"

// Integrals of a formula of position between neighbouring centres. Interval bounds find its layers, however thin.
namespace dapple {

/// The values of one of the fields of the layers, by cell. If a species has an influx at the edge it needs the
/// geometry: segments then join the points inside that cut cells may stand for, so that a coating lies between those
/// and the edge.
std::function<double(const Index3&)> layer_field(const Problem& problem, const Geometry* geometry,
                                                 const GeometryField& field);

/// Whether some segment has a much greater resistance than its two ends show.
bool hides_resistance(const Problem& problem, NodeId diffusivity, std::size_t axis);

}  // namespace dapple
