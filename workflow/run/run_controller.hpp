#pragma once

#include "workflow/run/forecast.hpp"
#include "workflow/run/recorder.hpp"

namespace dapple {

struct Outcome {
    bool is_finished = false;
    double stepping_seconds = 0;  ///< From the first step to the last, with all output between them.
};

/// A simulation with its directory: what a run does between its steps, whoever takes them. Any method may throw
/// Divergence.
class RunController {
public:
    /// Takes the devices and loads the state. Nothing on disk changes yet. `start` must outlive it. With three
    /// `buffers`, one can fill while a frame and a checkpoint of the same step are written.
    RunController(StartingPoint& start, Placement placement, StopControl& stop, std::size_t buffers,
                  Transport& transport = no_transport());

    Simulation& simulation() { return simulation_; }
    [[nodiscard]] const Provenance& provenance() const { return provenance_; }

    /// Takes the directory, brings it back to the starting step, and records that. `is_fresh` moves an earlier run
    /// aside.
    void open(RunDirectory& directory, bool is_fresh);
    /// Steps until the end or a stop, records what is due on the way, and leaves a checkpoint and a report.
    Outcome run();

    // The parts of run(), for a sweep, which steps many runs at once.
    /// Records what is due at the present step. It comes after every advance.
    void record();
    /// Where to come back to record(); none if the run ends or stops here. Writes a checkpoint if one is due.
    std::optional<Step> next_halt();
    /// Starts on the last checkpoint.
    void secure();
    /// After secure(), waits for that checkpoint and leaves a report. Returns whether the run is finished.
    bool conclude();
    void conclude_after(const Divergence& divergence);

private:
    Recorder& recorder() { return recorder_.value(); }
    /// Returns whether there was one.
    bool follow_retreat();
    void test_stop_condition();
    [[nodiscard]] bool is_at_end() const { return has_met_condition_ || simulation_.step() >= configuration_.end; }
    void try_report(const std::string& status);
    [[nodiscard]] std::string position() const;

    StartingPoint& start_;
    const Configuration& configuration_;
    StopControl& stop_;
    Listener* listener_ = &no_listener();
    Simulation simulation_;
    Provenance provenance_;
    std::vector<Writer::Buffer> buffers_;
    std::optional<Recorder> recorder_;
    std::optional<Forecast> forecast_;
    Step last_count_ = never;
    double checkpointed_time_ = 0;
    int served_requests_ = 0;
    bool has_outputs_ = false;
    bool has_met_condition_ = false;  ///< That of time.stop_when.
    bool is_finished_ = false;
    Stopwatch since_checkpoint_;
};

}  // namespace dapple
