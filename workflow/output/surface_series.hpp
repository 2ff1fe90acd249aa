#pragma once

#include "solver/model/clock.hpp"
#include "workflow/output/frame_index.hpp"
#include "workflow/output/surface_frame.hpp"

namespace dapple {

/// The frames of a run's surfaces, in surfaces/, and their index, surfaces.pvd.
class SurfaceSeries {
public:
    /// Drops the frames after `step`, which will be computed again, and rebuilds the index from those that remain.
    SurfaceSeries(const Path& run_directory, const Clock& clock, Step step);

    /// The last frame that there was on opening, or -1.
    [[nodiscard]] Step last_found() const { return last_found_; }
    /// It passes over a frame that was there on opening.
    void write(Step step, const SurfaceFrame& frame, const std::vector<std::string>& names, Precision precision);
    /// Makes every frame so far durable.
    void sync() const;

private:
    Path directory_;
    Step last_found_ = -1;
    std::optional<FrameIndex> index_;
};

/// Of a run, in the order of time.
std::vector<Path> list_surface_frames(const Path& run_directory);

}  // namespace dapple
