#include "workflow/output/picture_series.hpp"

#include <fmt/format.h>

#include "checkpoints/step_names.hpp"
#include "workflow/pictures/png_file.hpp"

namespace dapple {
namespace {

Path folder(const Path& run_directory) { return run_directory / "pictures"; }

}  // namespace

PictureSeries::PictureSeries(const Path& run_directory, const FrameLayout& layout, const Clock& clock,
                             std::map<std::string, Bounds> ranges)
    : run_directory_(run_directory),
      points_(layout.grid.points),
      has_pieces_(!layout.fields.empty()),
      shows_step_(!clock.is_automatic),
      picture_(layout, std::move(ranges)) {
    std::filesystem::create_directory(folder(run_directory));
}

void PictureSeries::add_surfaces(Step step, SurfaceFrame surfaces) {
    const double time = surfaces.time;
    picture_.set(std::move(surfaces));
    if (!has_pieces_) write(step, time);
}

void PictureSeries::add_piece(Step step, double time, const Box& piece, std::span<const std::byte> values) {
    if (piece.first == Index3{}) picture_.clear();
    picture_.add(piece, values);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (piece.first.at(axis) + piece.extent.at(axis) < points_.at(axis)) return;
    }
    write(step, time);
}

void PictureSeries::write(Step step, double time) const {
    const Canvas canvas =
        picture_.draw(fmt::format("t = {:.12g}", time) + (shows_step_ ? fmt::format("   step {}", step) : ""));
    write_whole(picture_path(run_directory_, step), encode_png(canvas, picture_.profiles()));
}

void PictureSeries::sync() const { sync_directory(folder(run_directory_)); }

Path picture_path(const Path& run_directory, Step step) { return folder(run_directory) / (step_name(step) + ".png"); }

// Numbers sort several times as fast as the paths of list_directory(), and a stopping run waits for this.
std::vector<Step> pictured_steps(const Path& run_directory) {
    std::vector<Step> steps;
    if (!std::filesystem::is_directory(folder(run_directory))) return steps;
    for (const auto& entry : std::filesystem::directory_iterator(folder(run_directory))) {
        if (const auto step = step_of(entry.path(), ".png")) steps.push_back(*step);
    }
    std::sort(steps.begin(), steps.end());
    return steps;
}

void drop_pictures_after(const Path& run_directory, Step step) {
    for (const Path& entry : list_directory(folder(run_directory))) {
        const bool is_temporary = entry.extension() == PendingFile::suffix;
        const auto found = step_of(is_temporary ? entry.stem() : entry, ".png");
        if (found && (is_temporary || *found > step)) std::filesystem::remove(entry);
    }
}

}  // namespace dapple
