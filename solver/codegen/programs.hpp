#pragma once

#include <string>

#include "solver/plan/plan.hpp"

// The complete OpenCL source of each program in a plan.
namespace dapple {

/// The `kind` argument of the reduce kernel.
enum class ReductionKind : int { sum, minimum, maximum, interpolate, interpolate_linearly };

std::string observation_source(const Problem& problem, const Plan& plan);
/// So many work-items take the lines along this axis that cross a shell.
std::string spectrum_source(const Problem& problem, bool has_double, std::size_t axis, std::size_t items);
std::string listing_source(const Problem& problem, const Plan& plan);
std::string message_source(const Problem& problem, const Plan& plan);
/// For a block of so many species.
std::string weight_source(Precision precision, std::size_t block);
std::string pass_source(const Problem& problem, const Plan& plan, const LinePass& pass);
std::string pass_source(const Problem& problem, const Plan& plan, const LibraryDiffusionPass& pass);
std::string pass_source(const Problem& problem, const Plan& plan, const ReactionPass& pass);
std::string pass_source(const Problem& problem, const Plan& plan, const GraphPass& pass);
std::string pass_source(const Problem& problem, const Plan& plan, const StencilPass& pass);
std::string pass_source(const Problem& problem, const Plan& plan, const ReductionPass& pass);
std::string pass_source(const Problem& problem, const Plan& plan, const LibraryTransformPass& pass);

/// What precedes the source of a fused pass, and binds its buffers. A batched launch serves the members of a batch.
std::string pass_preamble(const Plan& plan, PassId pass, bool is_batched);

/// The whole source of each pass, in their order, and then those of the plan's other large programs.
std::vector<std::string> kernel_sources(const Problem& problem, const Plan& plan, bool is_batched);

}  // namespace dapple
