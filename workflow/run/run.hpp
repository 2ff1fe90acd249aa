#pragma once

#include "workflow/config/request.hpp"
#include "workflow/run/run_controller.hpp"

namespace dapple {

/// What a front end may add to a run. Each default suits a single process.
class RunHooks {
public:
    virtual ~RunHooks() = default;

    virtual Transport& transport() { return no_transport(); }
    /// By rank.
    virtual std::vector<Machine> machines() { return {{"", list_devices()}}; }
    virtual void after_reading(Configuration& /*configuration*/) {}
    /// The next thing is to build the kernels.
    virtual void after_placing(const Configuration& /*configuration*/, const Placement& /*placement*/) {}
    /// The devices hold the state, and the next thing is to write.
    virtual void after_starting() {}
};

struct RunResult {
    Path directory;  ///< As the user wrote it.
    Configuration configuration;
    Step step = 0, step_count = 0;
    double time = 0;
    Outcome outcome;
    std::optional<Placement> placement{};  ///< None if the run had finished before.
    Step steps_taken = 0;                  ///< By this call.
};

/// Starts the run that a configuration describes, or continues it from its newest checkpoint.
RunResult run(const RunRequest& request, StopControl& stop, Listener& listener, RunHooks& hooks);

/// Continues a run with the configuration that its directory holds.
RunResult resume(const RunRequest& request, StopControl& stop, Listener& listener, RunHooks& hooks);

}  // namespace dapple
