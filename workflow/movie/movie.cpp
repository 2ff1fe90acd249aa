#include "workflow/movie/movie.hpp"

#include <utility>

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "solver/support/parallel.hpp"
#include "solver/support/text.hpp"
#include "workflow/config/configuration.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/output/frame_picture.hpp"
#include "workflow/output/frame_series.hpp"
#include "workflow/output/surface_series.hpp"
#include "workflow/pictures/gif_file.hpp"
#include "workflow/run/directory/migration.hpp"

namespace dapple {
namespace {

Configuration configuration_of_run(const Path& directory) {
    const Path path = directory / "config.yaml";
    if (is_sweep_directory(directory))
        throw InputError(fmt::format("{} holds a sweep; name one of the runs in its members/", directory.string()));
    if (!is_resolved_configuration(path))
        throw InputError(fmt::format("{} is not a run directory", directory.string()));
    EarlierRun run{std::nullopt, read_start(path, std::filesystem::file_size(path)), path.string()};
    migrate(run);
    return read_configuration(parse_yaml(run.configuration, run.configuration_source), {.earlier = run.numerics});
}

/// A family's or a complex field's name stands for all its views.
std::vector<FieldView> chosen_views(const FrameLayout& layout, const std::vector<std::string>& names) {
    std::vector<FieldView> views = views_of(layout), chosen;
    if (names.empty()) return views;
    for (const std::string& name : names) {
        const std::size_t before = chosen.size();
        const auto whole = std::ranges::find(layout.composites, name, &Composite::name);
        std::vector<std::string> known;
        for (const FieldView& view : views) {
            const bool is_part =
                whole != layout.composites.end() && std::ranges::count(whole->parts, layout.fields[view.first]) > 0;
            if (known.emplace_back(view.name) == name || is_part) chosen.push_back(view);
        }
        const auto field = std::ranges::find(layout.fields, name);
        if (chosen.size() > before || std::ranges::count(layout.surface_fields, name) > 0) continue;
        known.insert(known.end(), layout.surface_fields.begin(), layout.surface_fields.end());
        if (field == layout.fields.end())
            throw InputError(fmt::format("the frames have no field '{}'{}", name, advice_among(name, known)));
        chosen.push_back(
            {name, name, FieldView::Kind::itself, static_cast<std::size_t>(field - layout.fields.begin())});
    }
    return chosen;
}

FrameLayout with_chosen_surfaces(FrameLayout layout, const std::vector<std::string>& names) {
    std::erase_if(layout.surface_fields,
                  [&](const std::string& own) { return !names.empty() && std::ranges::count(names, own) == 0; });
    return layout;
}

/// Some frames at a time are read and drawn side by side.
class MovieFrames {
public:
    MovieFrames(const MovieRequest& request, const Configuration& configuration, Listener& listener)
        : layout_(with_chosen_surfaces(FrameLayout::of(configuration.problem), request.fields)),
          blank_(layout_, configuration.picture_ranges,
                 chosen_views(FrameLayout::of(configuration.problem), request.fields), zoom),
          files_(list_frames(request.directory)),
          listener_(listener) {
        // The surfaces of a frame have its name. Where a run has only those, they are its frames.
        for (const Path& surfaces :
             layout_.surface_fields.empty() ? std::vector<Path>{} : list_surface_frames(request.directory)) {
            const auto is_same_step = [&](const std::vector<Path>& pieces) {
                return pieces[0].stem() == surfaces.stem() || pieces[0].parent_path().stem() == surfaces.stem();
            };
            const auto frame = layout_.fields.empty() ? files_.insert(files_.end(), std::vector<Path>{})
                                                      : std::ranges::find_if(files_, is_same_step);
            if (frame != files_.end()) frame->push_back(surfaces);
        }
        if (files_.empty())
            throw InputError(fmt::format("{} has no frames; output.every sets how often a run writes one",
                                         request.directory.string()));
    }

    [[nodiscard]] std::size_t count() const { return files_.size(); }

    /// Calls `take(work(picture, time, number))` for each frame, the first in order and the second on any thread.
    template <class Work, class Take>
    void each(const Work& work, const Take& take) {
        constexpr std::size_t most_bytes = std::size_t{512} << 20, most_frames = 16;
        const std::size_t batch = std::clamp<std::size_t>(
            most_bytes / (1 + 3 * std::filesystem::file_size(files_.back()[0])), 1, most_frames);
        for (std::size_t first = 0; first < count(); first += batch) {
            std::vector<decltype(work(blank_, 0.0, first))> results(std::min(batch, count() - first));
            parallel_for(results.size(), 1, [&](std::size_t i, std::size_t end) {
                for (; i < end; ++i) {
                    FramePicture picture = blank_;
                    double time = 0;
                    for (const Path& piece : files_[first + i]) {
                        if (piece.extension() == ".vtp") {
                            SurfaceFrame surfaces = read_surface_frame(piece, layout_.surface_fields);
                            time = surfaces.time;
                            picture.set(std::move(surfaces));
                            continue;
                        }
                        const StoredImage image = read_image(piece, layout_);
                        picture.add(image.box, image.values);
                        time = image.time;
                    }
                    results[i] = work(picture, time, first + i);
                }
            });
            for (const auto& result : results) take(result);
            done_ += results.size();
            if (listener_.wants_progress())
                listener_.progress(static_cast<double>(done_) / static_cast<double>(2 * count()),
                                   done_ <= count() ? "finding the scales" : "drawing", "");
        }
    }

    [[nodiscard]] const FramePicture& blank() const { return blank_; }

private:
    static constexpr double zoom = 1.5;

    FrameLayout layout_;
    FramePicture blank_;
    std::vector<std::vector<Path>> files_;
    Listener& listener_;
    std::size_t done_ = 0;
};

}  // namespace

Movie write_movie(const MovieRequest& request, Listener& listener) {
    // Browsers slow down a GIF that is any faster.
    constexpr double slowest = 0.1, fastest = 50, usual_seconds = 8;
    const Path path = request.output.value_or(request.directory / "movie.gif");
    if (path.extension() != ".gif")
        throw InputError(fmt::format(
            "a movie is an animated GIF, so {} must end in .gif; ffmpeg converts it to other formats", path.string()));
    if (const auto rate = request.frames_per_second; rate && !(*rate >= slowest && *rate <= fastest))
        throw InputError(fmt::format("a movie has {} to {} frames a second, not {}", slowest, fastest, *rate));
    MovieFrames frames(request, configuration_of_run(request.directory), listener);
    const double rate =
        request.frames_per_second.value_or(std::clamp(static_cast<double>(frames.count()) / usual_seconds, 5.0, 25.0));
    const PendingFile pending(path);
    const File file(pending.path(), O_WRONLY | O_CREAT | O_TRUNC);

    std::vector<Bounds> scales = frames.blank().scales();
    frames.each([](const FramePicture& picture, double, std::size_t) { return picture.scales(); },
                [&](const std::vector<Bounds>& own) {
                    for (std::size_t view = 0; view < own.size(); ++view) scales[view].include(own[view]);
                });

    std::size_t size = 0;
    const auto append = [&](std::string_view bytes) { file.write_at(std::exchange(size, size + bytes.size()), bytes); };
    const Canvas empty = frames.blank().draw("", scales);
    append(gif_opening(empty.width(), empty.height(), empty.is_shaded()));
    const auto start_of = [&](std::size_t frame) { return std::lround(100 * static_cast<double>(frame) / rate); };
    frames.each(
        [&](const FramePicture& picture, double time, std::size_t number) {
            Canvas canvas(empty.width(), empty.height());
            canvas.paste(picture.draw(fmt::format("t = {:.12g}", time), scales), 0, 0);
            return gif_frame(canvas, static_cast<int>(start_of(number + 1) - start_of(number)));
        },
        append);
    append(gif_ending);
    pending.publish();
    return {path, frames.count(), static_cast<double>(start_of(frames.count())) / 100};
}

}  // namespace dapple
