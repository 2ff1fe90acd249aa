#pragma once

#include "app/config/configuration.hpp"
#include "app/run/output_ledger.hpp"
#include "app/run/run_directory.hpp"
#include "solver/device/engine.hpp"

namespace dapple {

/// Where the state of this invocation comes from, and the configuration as it applies there.
struct StartingPoint {
    Configuration configuration;
    std::optional<StoredCheckpoint> own;       ///< The checkpoint that this run continues from,
    std::optional<StoredCheckpoint> borrowed;  ///< or the checkpoint of another run that it starts from.
    Ancestor ancestor;
    OutputLedger ledger;
    std::vector<std::string> changed_outputs;  ///< The keys in which they differ from those of the earlier run.

    [[nodiscard]] Step step() const { return own ? own->header.step : 0; }
    [[nodiscard]] bool is_finished() const { return own && own->header.is_final && step() == configuration.end; }
};

/// The directory holds a run of another problem. The message says how --from and --fresh would go on.
struct ChangedProblem : InputError {
    using InputError::InputError;
};

/// Reads the configuration against what the directory holds, and refuses a continuation that would be another run.
StartingPoint find_starting_point(Value document, Surroundings surroundings, const RunDirectory& directory,
                                  const std::optional<EarlierRun>& earlier, const std::optional<Path>& from);

/// Warns that a finished run has not applied the outputs that it was given, if any are new.
void warn_of_unapplied_outputs(const StartingPoint& start);

/// Sets the engine's state. `slab` is host memory for one of the plan's slabs.
void load_state(Engine& engine, const StartingPoint& start, const Plan& plan, std::span<std::byte> slab);

}  // namespace dapple
