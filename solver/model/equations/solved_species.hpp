#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/problem.hpp"

// A species that is solved for has, in place of a rate, a formula that must be 0.
namespace dapple {

/// That formula or its negative: the one that would be a rate under which the species diffuses. Drifts then go upwind,
/// and an influx enters, whichever side of the equation a term stands on.
NodeId oriented_as_rate(Problem& problem, NodeId equation, NodeId species);

/// Those formulas, and the values at the walls of their species.
std::vector<NodeId> solved_formulas(const Problem& problem);

// `graph` holds the problem's nodes, and takes new ones.

/// Whether the species is solved for, and any constant may be added to it.
bool leaves_constant_open(const Problem& problem, Graph& graph, std::size_t species);
/// Two species that are a displacement along two axes.
struct RigidTurn {
    std::array<std::size_t, 2> species, axes;
};
/// Those that change no flux. The species that leave a constant open are taken as the components, in their order.
std::vector<RigidTurn> open_turns(const Problem& problem, Graph& graph);

/// In the species that are solved for, with their walls.
bool are_solved_equations_linear(const Problem& problem, Graph& graph);

/// Whether each rate is linear in its own species alone, and only diffuses it or lets it decay. Any start then leads to
/// the steady state that has its sums, by whatever path.
bool only_relaxes(const Problem& problem);

}  // namespace dapple
