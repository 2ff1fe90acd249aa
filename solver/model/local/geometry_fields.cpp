#include "solver/model/local/geometry_fields.hpp"

#include <algorithm>

namespace dapple {
namespace {

bool has_varying_flux(const Problem& problem) {
    const Graph& graph = problem.graph;
    const auto may_hold = [](const Node& node) { return node.has_derivative() && (node.uses & uses_position) != 0; };
    return std::ranges::any_of(graph.walk(problem.formulas(&Species::written_rate), may_hold), [&](NodeId id) {
        return (graph[id].op == Op::derivative || graph[id].op == Op::multiply) && may_hold(graph[id]);
    });
}

}  // namespace

GeometryFields::GeometryFields(const Problem& problem)
    : first(problem.inputs.size() + problem.locations.fields_before), dimensions(problem.grid.dimensions) {
    if (problem.shape) add_shape(problem);
    for (std::size_t number = 0; number < problem.segment_means.size(); ++number) {
        const std::size_t axis = problem.segment_means[number].axis;
        list_.push_back({Quantity::segment_mean, axis, number});
        if (problem.grid.has_walls(axis)) list_.push_back({Quantity::segment_mean, axis, number, true});
        if (has(Quantity::edge_area))
            list_.insert(list_.end(), {{Quantity::inner_value, 0, number}, {Quantity::edge_mean, 0, number}});
    }
    count = list_.size();
}

void GeometryFields::add_shape(const Problem& problem) {
    using enum GeometryField::Quantity;
    const auto has_edge = [&](BoundaryCondition::Kind wanted) {
        return std::ranges::any_of(problem.species, [&](const Species& own) { return own.edge.kind == wanted; });
    };
    const bool has_influx = has_edge(BoundaryCondition::Kind::influx),
               is_held = has_edge(BoundaryCondition::Kind::fixed), has_centres = has_varying_flux(problem);
    list_ = {{Quantity::kind}, {Quantity::volume}};
    for (std::size_t axis = 0; axis < dimensions; ++axis) list_.push_back({Quantity::aperture, axis});
    if (has_influx) list_.insert(list_.end(), {{edge_area}, {edge_depth}, {moved_area}, {moved_depth}});
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
        if (problem.grid.has_walls(axis)) list_.push_back({Quantity::aperture, axis, 0, true});
        if (has_influx) list_.push_back({edge_normal, axis});
        if (is_held) list_.insert(list_.end(), {{gap, axis, 0}, {gap, axis, 1}});
        const auto is_open = [&](const Species& own) {
            return own.boundary.at(axis)[0].is_fixed() ||
                   own.boundary.at(axis)[0].kind == BoundaryCondition::Kind::outflow;
        };
        for (const bool is_at_low_wall : {false, true}) {
            if (!has_centres || (is_at_low_wall && std::ranges::none_of(problem.species, is_open))) continue;
            if (dimensions == 3) list_.push_back({face_skew, axis, 0, is_at_low_wall});
            for (std::size_t along = 0; along < dimensions; ++along) {
                if (along != axis)
                    list_.insert(list_.end(), {{face_centre, axis, along, is_at_low_wall},
                                               {face_spread, axis, along, is_at_low_wall}});
            }
        }
    }
}

std::size_t GeometryFields::number_of(const GeometryField& field) const {
    const auto found = std::ranges::find(list_, field);
    if (found == list_.end()) throw std::logic_error("the geometry has no such field");
    return first + static_cast<std::size_t>(found - list_.begin());
}

bool GeometryFields::has(const GeometryField& field) const { return std::ranges::count(list_, field) > 0; }

bool GeometryFields::has(Quantity quantity) const {
    return std::ranges::count(list_, quantity, &GeometryField::quantity) > 0;
}

}  // namespace dapple
