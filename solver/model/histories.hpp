#pragma once

#include "solver/formula/algebra.hpp"
#include "solver/model/problem.hpp"

namespace dapple {

/// The index of a leaf of time that is 1/2 in a whole step, and 0 in the halves that it is compared with.
inline constexpr std::uint32_t middle_share = 1;
/// And of one that is the time since the last update, where that comes outside a step.
inline constexpr std::uint32_t elapsed_time = 2;

/// Adds the species of a history, unless the problem has it already. Returns its value, as Op::recorded.
///
/// They have no rate: each step ends by giving them new values. So they are copied, exchanged and stored like any
/// species, and must stay finite.
///   level   The argument when the last step ended. That of a condition is positive where it holds, and passes through
///   0
///           where it switches, so that the time can be interpolated.
///   record  A time since the origin, or 0 for none; a sum; or an extreme. A first_time() with no level keeps that here
///           until it has its time.
///   carry   What a sum in single precision has lost to rounding.
///   middle  The level in the middle of a step, as that step sees it. Automatic steps control its error, or they would
///           be too long to interpolate in wherever the scheme is exact.
NodeId add_history(Problem& problem, NodeId written, NodeId argument);

/// The formula that a history follows from step to step: its argument, or the level of its condition.
NodeId watched_formula(Graph& graph, const History& history);

/// Species and their new values, as formulas of the state. The graph must hold the problem's nodes.
using Assignments = std::vector<std::pair<std::size_t, NodeId>>;

Assignments start_histories(const Problem& problem, Graph& graph);
/// After a step of length `dt`, or with the leaf elapsed_time as that.
Assignments update_histories(const Problem& problem, Formula dt);

}  // namespace dapple
