// What enters a cell through a wall of the box, or the edge of a shape.
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/local/finite_volumes.hpp"
#include "solver/model/local/walls.hpp"

namespace dapple {

Formula FiniteVolumes::prescribed_influx(const Species& species, std::size_t wall) {
    const Formula none = cells_.number(0);
    const Face face = face_at(wall, {});
    if (!has_influx_at(species, wall) || (wall == edge_of_shape ? !cells_.is_cut() : cells_.is_wall(face).is(0)))
        return none;
    const auto [influx, area, drop] = exchange(species, wall, {});
    if (wall == edge_of_shape) return choose(area, area * influx, none);
    if (is_held_at_edge(species.value))
        return choose(cells_.is_wall(face) * cells_.gap(face).call(Op::equal, cells_.number(no_edge)), area * influx,
                      none);
    return choose(cells_.is_wall(face) * cells_.aperture(face), cells_.aperture(face) * area * influx, none);
}

Formula FiniteVolumes::whole_influx(const Species& species, std::size_t wall) {
    const Formula none = cells_.number(0);
    if (wall == edge_of_shape)
        return species.edge.is_fixed() ? influx_at_held_edge(species) : prescribed_influx(species, wall);
    const Face face = face_at(wall, {});
    const Wall beyond{face, false, cells_.number(problem_.grid.spacing(face.axis) / 2)};
    Formula flux = none;
    if (has_influx_at(species, wall)) {
        flux = exchange(species, wall, {}).influx;
    } else if (condition_at(species, wall).kind != BoundaryCondition::Kind::no_flux) {
        const RateTerms& own = transports_[number_of(species)];
        const Formula carried = own.speed(face.axis) * Formula{&graph_, species.value};
        const Owner owner{own.host(species, {}) != nullptr || !carried.is(0) ? &species : nullptr, &species};
        flux = cells_.number(face.side) *
               flux_at_wall((flux_of(transports_, species, face.axis) + carried).id, beyond, owner);
    }
    const Formula open = cells_.is_wall(face) * cells_.aperture(face);
    return choose(open, open * cells_.radial_area(face) * per_spacing(face.axis) * flux, none);
}

// The cells at a held edge are not cut. So it counts as all that the fluxes add to the true volumes, less what crosses
// the walls of the box.
Formula FiniteVolumes::influx_at_held_edge(const Species& species) {
    Formula gain = cells_.number(0), through_box = gain;
    for (std::size_t s = 0; s < transports_.size() && gain.is(0); ++s) {
        const FluxTerm* host = transports_[s].host(species, {});
        for (const FluxTerm& own : transports_[s].divergences) {
            for (std::size_t axis = 0; axis < problem_.grid.dimensions && own.walls == &species; ++axis)
                gain = gain +
                       (own.factor.id == host->factor.id ? cells_.number(1) : in_cell((own.factor / host->factor).id)) *
                           divergence_along(own.flux.at(axis).id, axis, axis == 0 && own.is_radial, {},
                                            {&problem_.species[s], &species});
        }
    }
    for (std::size_t wall = 0; wall < 2 * problem_.grid.dimensions; ++wall) {
        if (!problem_.grid.has_walls(wall / 2)) continue;
        gain = gain + prescribed_influx(species, wall) / capacity(species);
        through_box = through_box + whole_influx(species, wall);
    }
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
        const Formula speed = transports_[number_of(species)].speed(axis);
        if (!speed.is(0)) gain = gain + drift(speed, axis, species);
    }
    return gain * cells_.volume({}) * cells_.radial_volume({}) - through_box;
}

// At the edge a species has its cell's slope along the edge, and across it the slope that its own condition implies.
// Under a fourth derivative that condition is for the outer flux, and nothing of the inner one crosses.
Formula FiniteVolumes::plain_flux_at_edge(NodeId argument, std::optional<std::size_t> axis, const Offset& cell) {
    const Formula none = cells_.number(0);
    const std::vector<std::size_t> held = species_in(graph_, argument);
    for (const std::size_t s : held) {
        const Species& own = problem_.species[s];
        if (derivative_order(graph_, own.written_rate, own.value) > 2 ||
            derivative_order(graph_, argument, own.value) > (axis ? 1 : 0))
            return none;
    }
    const std::size_t dimensions = problem_.grid.dimensions;
    const auto normal = [&](std::size_t along) { return outward_normal(edge_of_shape, along, cell); };
    const auto closure = [&](std::size_t along) {
        return (cells_.aperture({cell, along, -1}) - cells_.aperture({cell, along, 1})) * per_spacing(along);
    };
    const auto rows = axis ? std::vector{*axis} : problem_.grid.on_axes(Index3{0, 1, 2});
    const auto flux = [&](std::size_t row) {
        return axis ? argument : graph_.apply(Op::derivative, {argument}, static_cast<std::uint32_t>(row));
    };
    const bool is_of_species = (graph_[argument].uses & (uses_position | uses_input)) == 0 && !axis;
    Formula sum = none, area = none;
    for (std::size_t along = 0; along < dimensions; ++along) area = area + closure(along) * normal(along);
    for (const std::size_t row : is_of_species ? std::vector<std::size_t>{} : rows)
        sum = sum + closure(row) * in_cell(flux(row), cell);
    for (const std::size_t s : held) {
        const Species& species = problem_.species[s];
        Formula response = none, in_cell_slope = none;  // of the normal flux, to the slope across the edge
        for (std::size_t column = 0; column < dimensions; ++column) {
            std::array<double, 3> direction{};
            direction.at(column) = 1;
            for (const std::size_t row : rows)
                response =
                    response + normal(row) * normal(column) *
                                   in_cell(wave_coefficient(graph_, flux(row), species.value, 1, direction).id, cell);
            in_cell_slope = in_cell_slope + normal(column) * plain_slope(species.value, column, cell);
        }
        if (!is_of_species) sum = sum - area * response * in_cell_slope;
        const bool has_influx = has_influx_at(species, edge_of_shape);
        if (is_exchanging_ || flux_of(transports_, species, 0).is(0)) continue;
        const NormalFlux own = normal_flux(species, edge_of_shape, cell);
        const Exchange crossing = has_influx ? exchange(species, edge_of_shape, cell) : Exchange{none, none, none};
        const Formula conductivity = in_cell(own.conductivity.id, cell);
        const Formula through = crossing.area / cells_.radial_volume(cell) * crossing.influx - area * own.offset;
        if (!through.is(0))
            sum = sum + choose(conductivity * (area + crossing.area), response * through / conductivity, none);
    }
    return sum;
}

}  // namespace dapple
