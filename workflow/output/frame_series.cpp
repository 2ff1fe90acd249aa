#include "workflow/output/frame_series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "checkpoints/step_names.hpp"

namespace dapple {
namespace {

constexpr std::string_view index_opening =
    "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n  <Collection>\n";
constexpr std::string_view index_ending = "  </Collection>\n</VTKFile>\n";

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
    std::string index(index_opening);
    std::vector<Path> dropped;
    for (const Path& entry : list_directory(directory_)) {
        const auto found = frame_step(entry);
        if (found && *found <= step) {
            index += index_entry(clock.time(*found), entry);
            last_found_ = *found;
        } else if (found || is_leftover(entry, step)) {
            dropped.push_back(entry);
        }
    }
    // Last first, so that a .pvti goes before its pieces. On a full disk this also makes room for the index.
    std::for_each(dropped.rbegin(), dropped.rend(), [](const Path& entry) { std::filesystem::remove_all(entry); });
    write_whole(run_directory / "fields.pvd", index.append(index_ending));
    index_.emplace(run_directory / "fields.pvd", index_ending);
}

std::string FrameSeries::index_entry(double time, const Path& frame) {
    return fmt::format("    <DataSet timestep=\"{}\" file=\"fields/{}\"/>\n", time, frame.filename().string());
}

void FrameSeries::write_piece(Step step, double time, std::size_t number, std::span<std::byte> values) {
    const Path stem = directory_ / step_name(step);
    const Path frame = stem.string() + (pieces_.size() == 1 ? ".vti" : ".pvti");
    if (pieces_.size() == 1) {
        write_image(frame, layout_, time, pieces_[0], values);
    } else {
        if (number == 0) std::filesystem::create_directory(stem);
        write_image(stem / piece_name(number), layout_, time, pieces_[number], values);
        if (number + 1 < pieces_.size()) return;
        sync_directory(stem);
        write_joined_image(frame, layout_, pieces_);
    }
    index_->append(index_entry(time, frame));
}

void FrameSeries::sync() const {
    sync_directory(directory_);
    index_->sync();
}

}  // namespace dapple
