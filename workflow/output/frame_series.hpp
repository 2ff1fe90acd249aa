#pragma once

#include <deque>
#include <functional>
#include <future>

#include "solver/model/clock.hpp"
#include "workflow/output/frame_index.hpp"
#include "workflow/output/vtk_image.hpp"

namespace dapple {

/// The frames of a run, in fields/, and their index, fields.pvd.
class FrameSeries {
public:
    /// Drops the frames after `step`, which will be computed again, and rebuilds the index from those that remain.
    /// A frame of more than `staging_points` is written in pieces.
    FrameSeries(const Path& run_directory, FrameLayout layout, const Clock& clock, Step step,
                std::size_t staging_points);

    /// The last frame that there was on opening, or -1.
    [[nodiscard]] Step last_found() const { return last_found_; }
    [[nodiscard]] const std::vector<Box>& pieces() const { return pieces_; }

    /// Pieces come in order. The frame appears with its last piece, after a call of `before_appearing`.
    void write_piece(Step step, double time, std::size_t number, std::span<const std::byte> values,
                     const std::function<void()>& before_appearing);

    /// Makes every frame so far durable.
    void sync() const;

private:
    Path directory_;
    FrameLayout layout_;
    std::vector<Box> pieces_;
    Step last_found_ = -1;
    std::optional<FrameIndex> index_;
    std::deque<std::future<void>> syncing_;  ///< Pieces on their way to the disk.
};

/// For each frame of a run, in the order of time, the files of its pieces.
std::vector<std::vector<Path>> list_frames(const Path& run_directory);

}  // namespace dapple
