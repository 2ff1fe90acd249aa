#include "solver/model/membranes/locations.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/model/local/geometry_fields.hpp"

namespace dapple {
namespace {

std::optional<Location> location_of_leaf(const Problem& problem, const Node& node) {
    return node.op == Op::species ? std::optional(problem.species[node.index].location) : marked_location(node);
}

std::vector<NodeId> nodes_at_one_point(const Graph& graph, NodeId formula) {
    return graph.walk({formula}, [](const Node& node) { return node.is_field && node.op != Op::average; });
}

bool carries_species(const Problem& problem, std::size_t wall) {
    return std::ranges::count(problem.species, Location{wall, true}, &Species::location) > 0;
}

bool is_named_wall(const Problem& problem, std::size_t wall) {
    return std::ranges::any_of(problem.species, [&](const Species& own) {
        return std::ranges::count(own.membranes, wall, &MembraneCondition::wall) > 0;
    });
}

std::size_t owner_of(const Problem& problem, const MembraneCondition& condition, const Interface& piece) {
    for (const Location& need : condition.needs) {
        if (need.is_surface) return need.region;
    }
    if (carries_species(problem, condition.wall)) return condition.wall;
    for (const auto is_eligible : {carries_species, is_named_wall}) {
        for (std::size_t wall = 0; wall < problem.locations.regions.size(); ++wall) {
            if (piece.touches({wall, true}) && is_eligible(problem, wall)) return wall;
        }
    }
    return condition.wall;
}

}  // namespace

bool Interface::touches(const Location& location) const {
    if (location.region != 0) return inner == location.region || outer == location.region;
    return !location.is_surface || outer == beyond_shape;
}

std::string describe_location(const Problem& problem, const Location& location) {
    if (location.region == 0) return location.is_surface ? "on the edge of the shape" : "in the whole domain";
    return (location.is_surface ? "on the edge of " : "in ") + problem.locations.regions[location.region].name;
}

std::vector<Location> inhabited_locations(const Problem& problem) {
    std::set<Location> found;
    for (const Species& species : problem.own_species()) found.insert(species.location);
    std::vector<Location> locations(found.begin(), found.end());
    std::ranges::sort(locations, {}, [](const Location& own) { return std::pair(own.is_surface, own.region); });
    return locations;
}

std::vector<Location> whole_domain(const Problem& problem) {
    std::vector<Location> locations = inhabited_locations(problem);
    if (locations[0] == Location{}) locations.resize(1);
    if (!locations[0].is_surface) std::erase_if(locations, [](const Location& own) { return own.is_surface; });
    return locations;
}

std::set<Location> locations_in(const Problem& problem, const Graph& graph, NodeId formula) {
    std::set<Location> found;
    for (const NodeId id : nodes_at_one_point(graph, formula)) {
        if (const std::optional<Location> own = location_of_leaf(problem, graph[id])) found.insert(*own);
    }
    return found;
}

std::optional<Location> location_of(const Problem& problem, const Graph& graph, NodeId formula) {
    const std::set<Location> all = locations_in(problem, graph, formula);
    if (all.empty()) return std::nullopt;
    const auto rank = [](const Location& own) { return own.is_surface ? 2 : own.region != 0 ? 1 : 0; };
    std::optional<NodeId> first;
    Location found = std::ranges::max(all, {}, rank);
    for (const NodeId id : nodes_at_one_point(graph, formula)) {
        const std::optional<Location> own = location_of_leaf(problem, graph[id]);
        if (!own || rank(*own) < rank(found)) continue;
        if (!first) first = id, found = *own;
        if (*own == found) continue;
        throw TermError(id, fmt::format("{} lives {} and {} {}, so no place has both. Reduce each by itself, or let "
                                        "them meet in an influx",
                                        problem.print(*first), describe_location(problem, found), problem.print(id),
                                        describe_location(problem, *own)));
    }
    return found;
}

NodeId mark_of(Graph& graph, const Location& location) {
    return graph.leaf(Op::inside, static_cast<std::uint32_t>(1 + 2 * location.region + (location.is_surface ? 1 : 0)));
}

Formula located(const Problem& problem, Formula formula, const Location& location, double outside) {
    if (!problem.has_locations()) return formula;
    Graph& graph = *formula.graph;
    return {&graph, graph.apply(Op::choose, {mark_of(graph, location), formula.id, graph.number(outside)})};
}

std::optional<Location> marked_location(const Node& node) {
    if (node.op != Op::inside || node.index == 0) return std::nullopt;
    return Location{(node.index - 1) / 2, node.index % 2 == 0};
}

std::set<Location> locations_of_reaction(const Problem& problem, const ChemicalReaction& reaction) {
    std::set<Location> found = locations_in(problem, problem.graph, reaction.rate);
    for (const Yield& own : reaction.yields) found.insert(problem.species[own.species].location);
    return found;
}

bool is_at_membrane(const Problem& problem, const ChemicalReaction& reaction) {
    if (!problem.has_locations()) return false;
    std::set<Location> found = locations_of_reaction(problem, reaction);
    if (std::ranges::any_of(found, &Location::is_surface)) return found.size() > 1;
    found.erase(Location{});
    return found.size() > 1;
}

SurfaceTerms split_at_surface(const Problem& problem, Formula terms) {
    Graph& graph = *terms.graph;
    const auto reads_volume = [&](NodeId id) {
        return !std::ranges::all_of(locations_in(problem, graph, id), &Location::is_surface);
    };
    if (!reads_volume(terms.id)) return {terms, zero(graph)};
    SurfaceTerms split{zero(graph), zero(graph)};
    for (const auto& [coefficient, atom] : summands(graph, terms.id, &Node::is_field, std::not_fn(&Node::is_field))) {
        Formula& part = reads_volume(atom) ? split.exchange : split.own;
        part = part + coefficient * Formula{&graph, atom};
    }
    return split;
}

// The fields of region 0 are the problem's own, and those of the compartments with species follow.
Problem view_of_region(const Problem& problem, std::size_t region) {
    Problem view = problem;
    view.grid = problem.box();
    view.shape = problem.locations.regions.at(region).formula;
    view.locations = {};
    for (Species& species : view.species) species.membranes.clear();
    const auto lies_before = [&](const Location& own) {
        return !own.is_surface && own.region > 0 && own.region < region;
    };
    if (region > 0)
        view.locations.fields_before =
            GeometryFields(view).count *
            static_cast<std::size_t>(1 + std::ranges::count_if(inhabited_locations(problem), lies_before));
    return view;
}

std::vector<Interface> pieces_of_wall(const Problem& problem, std::size_t wall) {
    std::vector<Interface> pieces;
    for (std::size_t other = 0; other < problem.locations.regions.size(); ++other)
        pieces.push_back({wall == 0 ? other : wall, wall == 0 || other == wall ? Interface::beyond_shape : other});
    return pieces;
}

std::vector<Interface> interfaces_of(const Problem& problem, const MembraneCondition& condition, std::size_t wall) {
    std::vector<Interface> pieces = pieces_of_wall(problem, wall);
    std::erase_if(pieces, [&](const Interface& piece) {
        return !piece.touches({condition.wall, true}) ||
               !std::ranges::all_of(condition.needs, [&](const Location& need) { return piece.touches(need); }) ||
               owner_of(problem, condition, piece) != wall;
    });
    return pieces;
}

std::vector<Membrane> membranes_of(const Problem& problem) {
    std::vector<Membrane> membranes;
    for (std::size_t wall = 0; wall < problem.locations.regions.size(); ++wall) {
        Membrane membrane{wall, carries_species(problem, wall)};
        for (const auto& [surface, region] : problem.locations.readings) {
            if (surface == wall) membrane.read.insert(region);
        }
        for (const Species& species : problem.species) {
            for (const MembraneCondition& condition : species.membranes) {
                if (interfaces_of(problem, condition, wall).empty()) continue;
                membrane.fed.insert(species.location.region);
                for (const Location& need : condition.needs) {
                    if (!need.is_surface) membrane.read.insert(need.region);
                }
            }
        }
        if (membrane.has_species || !membrane.fed.empty()) membranes.push_back(std::move(membrane));
    }
    return membranes;
}

}  // namespace dapple
