#pragma once

#include "workflow/output/diagnostics_file.hpp"
#include "workflow/output/frame_series.hpp"
#include "workflow/output/picture_series.hpp"
#include "workflow/output/surface_series.hpp"
#include "workflow/output/writer.hpp"
#include "workflow/report/live_report.hpp"
#include "workflow/run/directory/starting_point.hpp"
#include "workflow/run/resolution/resolution_check.hpp"
#include "workflow/run/stop_control.hpp"

namespace dapple {

/// What a run has warned of its grid; empty if it has not.
std::string resolution_warning(const Path& run_directory);

/// Takes frames, pictures, rows and checkpoints from a simulation, box by box, and writes them in order on another
/// thread.
class Recorder {
public:
    /// Brings the directory back to the starting step. `start` and `directory` must outlive the recorder.
    Recorder(Simulation& simulation, const StartingPoint& start, const RunDirectory& directory,
             const Provenance& provenance, std::vector<Writer::Buffer> buffers);

    /// Writes the row and the frame of the present step, if they are due and not there yet. Returns false if a
    /// frame in pieces gave way to an urgent stop; the restart then writes it.
    bool record_outputs(StopControl& stop);

    /// Where a run ends early, whatever the schedule.
    void record_last_frame();
    /// Removes all that was written after the present step, to which the simulation has gone back. What it may not
    /// write again is moved aside.
    void take_back();

    /// It is published after every earlier frame and row.
    void record_checkpoint(bool is_final);

    /// Warns, once in the life of the run, if the grid no longer resolves the species.
    void check_resolution(bool is_stopping);
    [[nodiscard]] Step next_resolution_check() const { return resolution_ ? resolution_->next_check() : never; }

    /// Waits for all output, and writes report.html on this thread, so that its failure fails nothing else.
    /// `status` is a sentence. Returns false if `should_abandon` said so.
    bool record_report(const std::string& status, const std::function<bool()>& should_abandon);

    /// Now and then, has report.html written once the output so far is there. It waits for neither.
    void update_report(const std::function<std::string()>& status);

    void throw_if_failed() { writer_.throw_if_failed(); }
    /// Waits for all output.
    void finish();

    [[nodiscard]] std::optional<Path> last_checkpoint() const;

private:
    struct RowFile {
        std::optional<DiagnosticsFile> file;
        std::vector<DiagnosticsFile::Rows> held;  ///< Not yet given to the writer.
    };

    /// Drops what they hold after `kept`.
    void open_outputs(Step kept);
    bool record_frame(Step step, const std::function<bool()>& should_abandon);
    void record_surfaces(Step step);
    void write_checkpoint(bool is_final, bool prunes);
    void record_rows(Step step);
    void hold_rows(RowFile& target, std::vector<double> values);
    void submit_rows();
    ReportedRun reported(const std::string& status);
    /// Streams boxes of fields to `write(number of the box, values)`, until `should_abandon` says so.
    bool stream(const std::vector<NodeId>& fields, const std::vector<Box>& boxes,
                const std::function<void(std::size_t, Writer::Buffer)>& write,
                const std::function<bool()>& should_abandon);

    Simulation& simulation_;
    Listener& listener_;
    const Configuration& configuration_;
    const RunDirectory& run_directory_;
    const Path directory_;
    const std::vector<Box> checkpoint_boxes_;
    std::optional<Step> last_checkpoint_, warned_step_;
    Step last_frame_ = -1;
    std::shared_ptr<const SurfaceMesh> mesh_;          ///< Once a frame has needed it.
    std::optional<ResolutionCheck> resolution_;        ///< Until it has warned.
    std::size_t held_values_ = 0, queued_values_ = 0;  ///< Of rows; the second since the writer was last drained.
    Stopwatch since_rows_;

    CheckpointHeader header_;  ///< What all checkpoints share.

    // Only the writer's jobs change these, unless the writer has been drained.
    CheckpointStore store_;
    std::optional<CheckpointWriter> checkpoint_;
    std::optional<FrameSeries> frames_;
    std::optional<SurfaceSeries> surfaces_;
    std::optional<PictureSeries> pictures_;
    RowFile rows_, spectra_, tips_;
    LiveReport live_report_;

    Writer writer_;  ///< Last, so that its jobs end before what they use.
};

}  // namespace dapple
