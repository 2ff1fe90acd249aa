#include "solver/model/local/cells.hpp"

#include <algorithm>

namespace dapple {

std::uint32_t NeighbourCode::pack() const {
    std::uint32_t index = goes_on ? 1U : 0U;
    for (const int part : offset) {
        if (std::abs(part) > farthest) throw InputError("derivatives are nested too deeply for a local method");
        index = index << 6U | static_cast<std::uint32_t>(part + farthest);
    }
    return index;
}

NeighbourCode NeighbourCode::unpack(std::uint32_t index) {
    const auto part = [&](unsigned shift) { return static_cast<int>(index >> shift & 63U) - farthest; };
    return {{part(12), part(6), part(0)}, (index >> 18U & 1U) != 0};
}

Index3 reach_of(const Graph& graph, const std::vector<NodeId>& roots) {
    Index3 reach{};
    for (const NodeId id : graph.walk(roots)) {
        for (std::size_t axis = 0; axis < 3 && graph[id].op == Op::neighbour; ++axis)
            reach.at(axis) =
                std::max(reach.at(axis),
                         static_cast<std::size_t>(std::abs(NeighbourCode::unpack(graph[id].index).offset.at(axis))));
    }
    return reach;
}

std::size_t reach_of_geometry(const Graph& graph, const std::vector<NodeId>& roots, const GeometryFields& fields) {
    int reach = 0;
    for (const NodeId id : graph.walk(roots)) {
        if (graph[id].op != Op::neighbour) continue;
        const Node& leaf = graph[graph[id].operands[0]];
        if (leaf.op != Op::input || leaf.index < fields.first || leaf.index >= fields.first + fields.count) continue;
        using enum GeometryField::Quantity;
        const GeometryField& field = fields[leaf.index];
        const bool is_of_face = field.quantity >= aperture && field.quantity <= face_skew && !field.is_at_low_wall;
        for (std::size_t axis = 0; axis < fields.dimensions && field.quantity != segment_mean; ++axis) {
            const int offset = NeighbourCode::unpack(graph[id].index).offset.at(axis);
            reach = std::max(reach, std::abs(offset < 0 && is_of_face && field.axis == axis ? offset + 1 : offset));
        }
    }
    return static_cast<std::size_t>(reach);
}

Offset Face::other() const {
    Offset offset = cell;
    offset.at(axis) += side;
    return offset;
}

Formula Cells::leaf(NodeId id, NeighbourCode code) const {
    const Node node = graph_[id];
    if (node.op == Op::inside) return stored(fields_.kind(), code.offset);
    for (std::size_t axis = 0; axis < 3 && node.op == Op::coordinate; ++axis) {
        if (axis != node.index) code.offset.at(axis) = 0;
    }
    code.goes_on = code.goes_on && node.op == Op::coordinate && code.offset != Offset{} && !is_regular_;
    return {&graph_, graph_.apply(Op::neighbour, {id}, code.pack())};
}

Formula Cells::stored(std::size_t field, const Offset& cell) const {
    return leaf(graph_.leaf(Op::input, static_cast<std::uint32_t>(field)), {cell});
}

Formula Cells::coordinate(std::size_t axis, const Offset& cell) const {
    return leaf(graph_.leaf(Op::coordinate, static_cast<std::uint32_t>(axis)), {cell, true});
}

Formula Cells::is_wall(const Face& face) const {
    const Grid& grid = problem_.grid;
    if (is_regular_ || !grid.has_walls(face.axis)) return number(0);
    const double h = grid.spacing(face.axis), low = grid.origin.at(face.axis);
    return face.side < 0
               ? coordinate(face.axis, face.cell).call(Op::less, number(low + h))
               : coordinate(face.axis, face.cell).call(Op::greater, number(low + grid.size.at(face.axis) - h));
}

Formula Cells::on_face(GeometryField field, const Face& face) const {
    const Formula inner = stored(fields_.number_of(field), face.low()),
                  is_low_wall = is_wall({face.high(), face.axis, -1});
    field.is_at_low_wall = true;
    if (is_low_wall.is(0) || face.high().at(face.axis) > 0 || !fields_.has(field)) return inner;
    return choose(is_low_wall, stored(fields_.number_of(field), face.high()), inner);
}

Formula Cells::aperture(const Face& face) const {
    return is_cut() ? on_face({GeometryField::Quantity::aperture, face.axis}, face) : number(1);
}

std::vector<Cells::Shift> Cells::points_on(const Face& face, bool is_spread) const {
    using enum GeometryField::Quantity;
    const Grid& grid = problem_.grid;
    const auto of_face = [&](GeometryField::Quantity quantity, std::size_t part, double whole) {
        return is_cut() ? on_face({quantity, face.axis, part}, face) : number(whole);
    };
    Shift centre{number(0), number(0), number(0)};
    if (!fields_.has(face_centre)) return {centre};
    std::vector<std::size_t> axes = grid.on_axes(Index3{0, 1, 2});
    std::erase(axes, face.axis);
    for (const std::size_t along : axes)
        centre.at(along) = number(grid.spacing(along)) * of_face(face_centre, along, 0);
    if (!is_spread) return {centre};
    std::vector<Shift> points;
    for (const std::size_t column : axes) {
        for (const double side : {-1, 1}) {
            Shift& point = points.emplace_back(centre);
            for (const std::size_t along : axes)
                point.at(along) =
                    point.at(along) + number(side * std::sqrt(static_cast<double>(axes.size())) * grid.spacing(along)) *
                                          (along == column ? of_face(face_spread, along, spread_of_whole_face)
                                                           : of_face(face_skew, 0, 0));
        }
    }
    return points;
}

Formula Cells::volume(const Offset& cell) const { return is_cut() ? stored(fields_.volume(), cell) : number(1); }

Formula Cells::of_edge(GeometryField::Quantity quantity, const Offset& cell, std::size_t axis, std::size_t part) const {
    return is_cut() ? stored(fields_.number_of({quantity, axis, part}), cell) : number(0);
}

Formula Cells::segment_mean(const Face& face, std::size_t mean) const {
    return on_face({GeometryField::Quantity::segment_mean, face.axis, mean}, face);
}

Formula Cells::gap(const Face& face) const {
    return stored(fields_.number_of({GeometryField::Quantity::gap, face.axis, face.side < 0 ? 0U : 1U}), face.cell);
}

Formula Cells::held_capacity(const Offset& cell) const {
    Formula stiffness = number(0);
    double usual = 0;
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        const double conductance = std::pow(problem_.grid.spacing(axis), -2);
        usual += 4 * conductance;
        for (const int side : {-1, 1}) {
            const Formula own = gap({cell, axis, side});
            stiffness = stiffness +
                        number(conductance) * choose(own.call(Op::less, number(no_edge)), number(1) / own, number(2));
        }
    }
    return number(1).call(Op::max, stiffness * number(1 / usual));
}

Formula Cells::radial_area(const Face& face) const {
    if (problem_.symmetry == Symmetry::none) return number(1);
    if (face.axis != 0) return radial_volume(face.cell);
    return radial_area_at(coordinate(0, face.low()) + number(problem_.grid.spacing(0) / 2));
}

Formula Cells::radial_area_at(Formula radius) const {
    if (problem_.symmetry == Symmetry::none) return number(1);
    return number(2 * M_PI) * (problem_.symmetry == Symmetry::cylindrical ? radius : number(2) * radius * radius);
}

Formula Cells::radial_volume(const Offset& cell) const {
    if (problem_.symmetry == Symmetry::none) return number(1);
    const Formula radius = coordinate(0, cell), spread = number(std::pow(problem_.grid.spacing(0), 2) / 12);
    return number(2 * M_PI) *
           (problem_.symmetry == Symmetry::cylindrical ? radius : number(2) * (radius * radius + spread));
}

}  // namespace dapple
