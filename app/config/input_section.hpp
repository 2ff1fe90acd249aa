#pragma once

#include <map>

#include "app/config/value.hpp"
#include "checkpoints/files.hpp"

namespace dapple {

/// The file that each input had last, by the input's name, so that the members of a sweep share one copy.
struct LoadedInput {
    std::string source;
    std::shared_ptr<const Samples> samples;
    std::uint64_t checksum = 0;
};
using LoadedInputs = std::map<std::string, LoadedInput>;

/// Loads the inputs, whose paths count from `base`; with no base it takes only their checksums. The section then
/// names the copies that store_inputs() writes, so that a run directory needs nothing outside it.
void read_inputs(Value& section, const std::optional<Path>& base, LoadedInputs& loaded, Problem& problem);

void store_inputs(const Problem& problem, const Path& run_directory);

}  // namespace dapple
