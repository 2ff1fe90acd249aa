#include "workflow/output/surface_series.hpp"

#include "checkpoints/step_names.hpp"

namespace dapple {

SurfaceSeries::SurfaceSeries(const Path& run_directory, const Clock& clock, Step step)
    : directory_(run_directory / "surfaces") {
    std::filesystem::create_directory(directory_);
    std::vector<std::pair<double, Path>> kept;
    for (const Path& entry : list_directory(directory_)) {
        const bool is_temporary = entry.extension() == PendingFile::suffix;
        const std::optional<Step> found = step_of(is_temporary ? entry.stem() : entry, ".vtp");
        if (!found) continue;
        if (is_temporary || *found > step) {
            std::filesystem::remove(entry);
            continue;
        }
        kept.emplace_back(clock.time(*found), entry);
        last_found_ = *found;
    }
    index_.emplace(directory_, kept);
}

void SurfaceSeries::write(Step step, const SurfaceFrame& frame, const std::vector<std::string>& names,
                          Precision precision) {
    if (step <= last_found_) return;
    const Path path = directory_ / (step_name(step) + ".vtp");
    const PendingFile file(path);
    write_surface_frame(file.path(), frame, names, precision);
    file.publish();
    index_->append(frame.time, path);
}

void SurfaceSeries::sync() const {
    sync_directory(directory_);
    index_->sync();
}

std::vector<Path> list_surface_frames(const Path& run_directory) {
    std::vector<Path> frames = list_directory(run_directory / "surfaces");
    std::erase_if(frames, [](const Path& entry) { return !step_of(entry, ".vtp"); });
    return frames;
}

}  // namespace dapple
