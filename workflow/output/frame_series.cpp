#include "workflow/output/frame_series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "checkpoints/step_names.hpp"

namespace dapple {
namespace {

std::optional<Step> frame_step(const Path& entry) {
    const auto step = step_of(entry, ".vti");
    return step ? step : step_of(entry, ".pvti");
}

/// A temporary file, or pieces that no frame joins.
bool is_leftover(const Path& entry, Step last_step) {
    if (entry.extension() == PendingFile::suffix) return frame_step(entry.stem()).has_value();
    const auto step = step_of(entry, "");
    return step && (*step > last_step || !std::filesystem::exists(entry.string() + ".pvti"));
}

}  // namespace

FrameSeries::FrameSeries(const Path& run_directory, FrameLayout layout, const Clock& clock, Step step,
                         std::size_t staging_points)
    : directory_(run_directory / "fields"),
      layout_(std::move(layout)),
      pieces_(tile_sharing_planes(layout_.grid.points, staging_points)) {
    std::filesystem::create_directory(directory_);
    std::vector<std::pair<double, Path>> kept;
    std::vector<Path> dropped;
    for (const Path& entry : list_directory(directory_)) {
        const auto found = frame_step(entry);
        if (found && *found <= step) {
            kept.emplace_back(clock.time(*found), entry);
            last_found_ = *found;
        } else if (found || is_leftover(entry, step)) {
            dropped.push_back(entry);
        }
    }
    // Last first, so that a .pvti goes before its pieces. On a full disk this also makes room for the index.
    std::for_each(dropped.rbegin(), dropped.rend(), [](const Path& entry) { std::filesystem::remove_all(entry); });
    index_.emplace(directory_, kept);
}

// The disk takes one piece while the next is encoded.
void FrameSeries::write_piece(Step step, double time, std::size_t number, std::span<const std::byte> values,
                              const std::function<void()>& before_appearing) {
    constexpr std::size_t most_syncing = 4;
    const bool is_whole = pieces_.size() == 1;
    const Path stem = directory_ / step_name(step), frame = stem.string() + (is_whole ? ".vti" : ".pvti");
    if (!is_whole && number == 0) std::filesystem::create_directory(stem);
    const auto file = std::make_shared<PendingFile>(is_whole ? frame : stem / piece_name(number));
    write_image(file->path(), layout_, time, pieces_[number], values);
    if (is_whole) {
        before_appearing();
        file->publish();
    } else {
        syncing_.push_back(std::async(std::launch::async, [file] { file->publish(); }));
        const bool is_last = number + 1 == pieces_.size();
        for (; syncing_.size() > (is_last ? 0 : most_syncing); syncing_.pop_front()) syncing_.front().get();
        if (!is_last) return;
        sync_directory(stem);
        before_appearing();
        write_joined_image(frame, layout_, pieces_);
    }
    index_->append(time, frame);
}

void FrameSeries::sync() const {
    sync_directory(directory_);
    index_->sync();
}

std::vector<std::vector<Path>> list_frames(const Path& run_directory) {
    std::vector<std::vector<Path>> frames;
    for (const Path& entry : list_directory(run_directory / "fields")) {
        if (step_of(entry, ".vti")) frames.push_back({entry});
        if (!step_of(entry, ".pvti")) continue;
        const Path folder = Path(entry).replace_extension();
        std::vector<Path>& pieces = frames.emplace_back(1, folder / piece_name(0));
        while (std::filesystem::exists(folder / piece_name(pieces.size())))
            pieces.push_back(folder / piece_name(pieces.size()));
    }
    return frames;
}

}  // namespace dapple
