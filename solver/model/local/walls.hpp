#pragma once

#include "solver/model/local/cells.hpp"

// Walls by their numbers in wall_names.
namespace dapple {

inline const BoundaryCondition& condition_at(const Species& species, std::size_t wall) {
    return wall == edge_of_shape ? species.edge : species.boundary.at(wall / 2).at(wall % 2);
}

inline bool has_influx_at(const Species& species, std::size_t wall) {
    return condition_at(species, wall).kind == BoundaryCondition::Kind::influx;
}

/// The face of a cell that looks towards that wall of the box.
inline Face face_at(std::size_t wall, const Offset& cell) { return {cell, wall / 2, wall % 2 == 0 ? -1 : 1}; }

/// The numbers of those that a formula, such as a wall's law, reads at a point.
inline std::vector<std::size_t> species_in(const Graph& graph, NodeId formula) {
    std::vector<std::size_t> found;
    for (const NodeId id : graph.walk({formula}, [](const Node& node) { return node.is_field; })) {
        if (graph[id].op == Op::species) found.push_back(graph[id].index);
    }
    return found;
}

}  // namespace dapple
