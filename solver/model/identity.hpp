#pragma once

#include <string>
#include <vector>

#include "solver/model/problem.hpp"

namespace dapple {

/// The configuration keys by which two problems would evolve differently; none if they give the same bits.
/// Spelling, the order of keys, and parameters that only outputs use make no difference.
std::vector<std::string> differing_keys(const Problem& before, const Problem& after);

/// A hash for each configuration key.
using Identity = std::map<std::string, std::uint64_t>;

/// All that plans and kernels are made from, which leaves out the values of parameters.
Identity structure_of(const Problem& problem);
std::vector<std::string> differing_keys(const Identity& before, Identity after);

// Run directories keep these two hashes, so they must never change.

std::uint64_t input_hash(const Input& input);
/// What a parsed formula means: its structure, with species by name, and constants and inputs by value.
std::uint64_t meaning_hash(const Problem& problem, NodeId formula);

/// Of formulas as they are written, with parameters, inputs and species by name. Checkpoints hold it, so it must never
/// change.
std::uint64_t structure_hash(const Problem& problem, const std::vector<NodeId>& roots);

}  // namespace dapple
