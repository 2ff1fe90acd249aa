#include "solver/model/membranes/membrane_fields.hpp"

#include <algorithm>
#include "solver/model/membranes/vertex_list.hpp"

namespace dapple {

LocationFields::LocationFields(const Problem& problem) {
    const GeometryFields geometry(problem);
    end = geometry.first + geometry.count;
    if (!problem.has_locations()) return;
    const std::vector<Location> inhabited = inhabited_locations(problem);
    for (const auto& [region, is_surface] : inhabited) {
        if (!is_surface && region > 0) presences_[region] = end, end += geometry.count;
    }
    if (inhabited[0] == Location{}) presences_[0] = end++;
    for (const Membrane& membrane : membranes_of(problem)) add_membrane(problem, membrane);
    first_of_membranes = end;
    end += list_.size();
}

void LocationFields::add_membrane(const Problem& problem, const Membrane& membrane) {
    using enum MembraneField::Quantity;
    const std::size_t dimensions = problem.box().dimensions;
    const auto add = [&](MembraneField::Quantity quantity, std::size_t parts, std::size_t region = 0) {
        for (std::size_t part = 0; part < parts; ++part) list_.push_back({quantity, membrane.wall, part, region});
    };
    add(area, 1), add(position, dimensions), add(normal, dimensions), add(input, problem.inputs.size());
    if (!membrane.fed.empty()) add(beyond, 1);
    if (membrane.has_species) add(weight, offsets_of_links(problem).size());
    for (const std::size_t region : membrane.read)
        add(corners, 1, region), add(shift, dimensions, region), add(depth, 1, region);
    for (const std::size_t region : membrane.fed) add(share, std::size_t{1} << dimensions, region);
}

std::size_t LocationFields::number_of(const MembraneField& field) const {
    const auto found = std::ranges::find(list_, field);
    if (found == list_.end()) throw std::logic_error("the membranes have no such field");
    return first_of_membranes + static_cast<std::size_t>(found - list_.begin());
}

std::size_t LocationFields::presence(const Location& location) const {
    return location.is_surface ? number_of({MembraneField::Quantity::area, location.region})
                               : presences_.at(location.region);
}

std::vector<Offset> offsets_of_links(const Problem& problem) {
    if (!problem.locations.box) return link_offsets(problem.grid.dimensions);
    std::vector<Offset> offsets(problem.locations.fields_before);
    for (std::size_t link = 0; link < offsets.size(); ++link) offsets[link] = offset_of_link(link);
    return offsets;
}

}  // namespace dapple
