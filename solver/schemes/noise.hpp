#pragma once

#include "solver/plan/passes/graph_builder.hpp"
#include "solver/schemes/linear_part.hpp"

namespace dapple {

/// Of amplitude 1, as a rate that is constant through a step of that length. The key and the component name its stream.
Formula white_noise(Planning& planning, NodeId step, const Species& species, const char* key, std::size_t component);

/// The noise of a species as a rate that is constant through one step. Its amplitudes are those at the start: Itô.
Formula noise_rate(Planning& planning, const Species& species);

/// The same as a stencil, for a step of that length.
Formula noise_in_cells(Planning& planning, const Species& species, NodeId step);

/// One step's noise, as the LinearPart holds fields.
struct StepNoise {
    Formulas forcing;    ///< A rate, for the stages of the step.
    Formulas increment;  ///< Added at its end.
};

/// Additive noise is weighted so that each mode of a linear equation has its exact variance at any step. A scheme with
/// no stages gets all its noise as the increment.
StepNoise plan_noise(Planning& planning, GraphBuilder& builder, GraphBuilder::Stage& state, LinearPart& linear,
                     bool has_stages);

/// Whether strang can add all noise in its reaction.
bool has_pointwise_noise(const Problem& problem);

}  // namespace dapple
