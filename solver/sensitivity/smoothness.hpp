#pragma once

#include "solver/builder/formula_reader.hpp"
#include "solver/support/listener.hpp"

// Whether a run has a derivative, and how its parameters move together.
namespace dapple {

/// By number. `assigned` are those that have been set, and so follow no other.
std::vector<double> parameters_under(const Problem& problem, const ParameterValues& assigned);

/// Throws InputError if a parameter cannot go to this value without another grid, shape or clock.
void check_parameter_moves(const Problem& problem, ParameterValues assigned, const std::string& name, double value);

/// Throws InputError if this formula of an output has no derivative.
void check_output_is_smooth(const Problem& problem, const std::string& name, NodeId formula);

/// Throws InputError if the run jumps as these leaves change, and warns where it might.
void check_run_is_smooth(const Problem& problem, const std::vector<NodeId>& outputs, const std::string& name,
                         const std::vector<NodeId>& leaves, Listener& listener);

}  // namespace dapple
