#pragma once

#include <optional>

#include "workflow/output/growing_file.hpp"

namespace dapple {

/// The .pvd file beside a folder of frames, which lists them with their times.
class FrameIndex {
public:
    /// Writes it anew, with these frames.
    FrameIndex(const Path& folder, const std::vector<std::pair<double, Path>>& frames);

    void append(double time, const Path& frame);
    void sync() const { file_->sync(); }

private:
    std::optional<GrowingFile> file_;
};

}  // namespace dapple
