#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/problem.hpp"

// Where species and formulas live, in a model with compartments or surface species. A wall has the number of the region
// whose edge it is.
namespace dapple {

/// What lies on the two sides of a piece of a wall: a compartment, 0 for the part of the domain that is in none, or
/// beyond_shape.
struct Interface {
    static constexpr std::size_t beyond_shape = 255;

    std::size_t inner = 0, outer = 0;

    [[nodiscard]] bool touches(const Location& location) const;
    bool operator==(const Interface&) const = default;
};

/// "in nucleus", or "on the edge of nucleus".
std::string describe_location(const Problem& problem, const Location& location);

/// Those of the model's species, each once and the volumes first.
std::vector<Location> inhabited_locations(const Problem& problem);
/// What a formula without species covers. No two overlap, unless they are surfaces.
std::vector<Location> whole_domain(const Problem& problem);

/// Those of a formula's species and marks, outside its reductions.
std::set<Location> locations_in(const Problem& problem, const Graph& graph, NodeId formula);
/// The one in which all those have a value: a surface if there is one, and else a compartment. None if it has no
/// species. Throws TermError if they share none.
std::optional<Location> location_of(const Problem& problem, const Graph& graph, NodeId formula);

/// The leaf that is true just in a location. It is an Op::inside.
NodeId mark_of(Graph& graph, const Location& location);
/// Marks a formula as one of this location, outside which it has the other value. Without locations it stays as it is.
Formula located(const Problem& problem, Formula formula, const Location& location, double outside);
/// Of such a mark. None for the plain Op::inside, which is true wherever a species lives.
std::optional<Location> marked_location(const Node& node);

/// Of its species, and of those in its rate.
std::set<Location> locations_of_reaction(const Problem& problem, const ChemicalReaction& reaction);
/// Whether it joins a surface to a volume, or two compartments. Its rate is then for each area.
bool is_at_membrane(const Problem& problem, const ChemicalReaction& reaction);

/// Terms of the rate of a surface species, by whether they hold a species of a volume.
struct SurfaceTerms {
    Formula own, exchange;
};
SurfaceTerms split_at_surface(const Problem& problem, Formula terms);

/// The problem as if the region were its shape, with a closed edge.
Problem view_of_region(const Problem& problem, std::size_t region);

/// All that it may have, whatever the conditions say.
std::vector<Interface> pieces_of_wall(const Problem& problem, std::size_t wall);

/// Two compartments have the same wall between them, and a condition may call it by either name. So that both sides
/// count the same flux, one of the two takes all exchange there. These are the pieces that a wall takes.
std::vector<Interface> interfaces_of(const Problem& problem, const MembraneCondition& condition, std::size_t wall);

/// A wall that carries species, or that takes some exchange.
struct Membrane {
    std::size_t wall = 0;
    bool has_species = false;
    std::set<std::size_t> read{}, fed{};  ///< The regions whose values it needs, and those that it exchanges with.
};

std::vector<Membrane> membranes_of(const Problem& problem);

}  // namespace dapple
