#pragma once

#include "solver/model/clock.hpp"
#include "workflow/output/frame_picture.hpp"

namespace dapple {

/// The pictures of a run, in pictures/.
class PictureSeries {
public:
    PictureSeries(const Path& run_directory, const FrameLayout& layout, const Clock& clock,
                  std::map<std::string, Bounds> ranges = {});

    /// Before the pieces of the same frame. If that has none, the picture appears now.
    void add_surfaces(Step step, SurfaceFrame surfaces);
    /// Takes a piece of a frame. Pieces come in order, and the picture appears with the last.
    void add_piece(Step step, double time, const Box& piece, std::span<const std::byte> values);

    /// Makes every picture so far durable.
    void sync() const;

private:
    void write(Step step, double time) const;

    Path run_directory_;
    Index3 points_;
    bool has_pieces_, shows_step_;
    FramePicture picture_;
};

Path picture_path(const Path& run_directory, Step step);

/// The steps that have a picture, rising.
std::vector<Step> pictured_steps(const Path& run_directory);

/// Removes the pictures after `step`, which will be computed again, and temporary files.
void drop_pictures_after(const Path& run_directory, Step step);

}  // namespace dapple
