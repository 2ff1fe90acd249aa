#pragma once

#include <string>

#include "solver/codegen/formula_code.hpp"
#include "solver/plan/plan.hpp"

// What the kernels of a graph pass share, whatever their shape.
namespace dapple {

/// A mirror's value at `point`.
std::string mirror_value(const Graph& graph, const GraphPass& pass, NodeId mirror);

/// Transforms an array in place. `holder` is the arguments that say who holds its lines.
std::string transform_call(const Plan& plan, const GraphPass& pass, NodeId transform, std::size_t array,
                           std::string_view holder);

/// Runs the statements for each line of a pair, with its `point`, `mode_place` and `u`. It expects `place`.
std::string on_both_lines(const std::string& own, const std::string& partner);

/// Whether a pass is pointwise, and has too many values for straight code.
bool is_wide(const GraphPass& pass);
std::string wide_graph_body(const Graph& graph, const GraphPass& pass, const FormulaCode& code);

/// The source of a pass whose FFT plan has lanes.
std::string lane_graph_source(const Problem& problem, const Plan& plan, const GraphPass& pass);

}  // namespace dapple
