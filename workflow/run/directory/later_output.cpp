#include "workflow/run/directory/later_output.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "workflow/output/diagnostics_file.hpp"
#include "workflow/output/frame_series.hpp"
#include "workflow/output/picture_series.hpp"
#include "workflow/output/surface_series.hpp"

namespace dapple {
namespace {

constexpr auto row_files =
    std::to_array<std::pair<const char*, const char*>>({{"diagnostics.csv", "diagnostics.values."},
                                                        {"spectrum.csv", "diagnostics.spectrum."},
                                                        {"tips.csv", "diagnostics.tips"}});

/// The files of frames and pictures after a step, with each .pvti before its pieces.
std::vector<Path> files_after(const Path& directory, Step kept) {
    std::vector<Path> files;
    for (const char* folder : {"fields", "surfaces", "pictures"}) {
        for (const Path& entry : list_directory(directory / folder)) {
            if (written_step(entry).value_or(-1) > kept) files.push_back(entry);
        }
    }
    std::ranges::reverse(files);
    return files;
}

/// Unless the run `stops_alike`, a condition may end it at any time.
bool will_be_written_again(const Path& directory, const Configuration& configuration, const OutputLedger& ledger,
                           Step kept, bool stops_alike) {
    const bool may_stop_sooner = configuration.problem.stop_condition && !stops_alike;
    const auto is_due = [&](const Schedule& schedule, Step step) {
        return !may_stop_sooner && step <= configuration.end && schedule.is_due(step);
    };
    const bool has_fields = ledger.is_continued("output.fields.", kept, configuration);
    Step last_finite = -1;
    std::ifstream(directory / last_finite_file) >> last_finite;
    for (const Path& file : files_after(directory, kept)) {
        const Step step = written_step(file).value();
        if (!has_fields ||
            !(is_due(configuration.frames, step) ||
              (step == last_finite && stops_alike && step <= configuration.end)) ||
            (file.extension() == ".png" && !configuration.has_pictures))
            return false;
    }
    for (const auto& [name, prefix] : row_files) {
        const bool has_columns = ledger.is_continued(prefix, kept, configuration);
        for (RowReader rows(directory / name, configuration.problem.clock); rows.next();) {
            if (rows.step() > kept && (!has_columns || !is_due(configuration.rows, rows.step()))) return false;
        }
    }
    return kept >= 0 || ledger.is_continued("inputs.", kept, configuration);
}

void move_later_output(const RunDirectory& directory, const Problem& problem, Step kept, double time) {
    const Path aside = unused_name(directory.path() / "earlier", "-");
    std::filesystem::create_directory(aside);
    for (const auto& [name, prefix] : row_files) {
        if (!std::filesystem::exists(directory.path() / name)) continue;
        std::filesystem::copy_file(directory.path() / name, aside / name);
        File(aside / name, O_RDONLY).sync();
    }
    for (const Path& file : files_after(directory.path(), kept)) {
        const Path target = aside / file.lexically_relative(directory.path());
        std::filesystem::create_directory(target.parent_path());
        std::filesystem::rename(file, target);
    }
    FrameSeries(aside, {problem.grid, problem.precision, {}}, problem.clock, never, volume(problem.grid.points)).sync();
    if (std::filesystem::exists(aside / "surfaces")) SurfaceSeries(aside, problem.clock, never).sync();
    sync_directory(aside);
    directory.listener().warn(
        fmt::format("this run may not write all the output after t = {:.12g} again, so that is now in {}", time,
                    (directory.shown() / aside.filename()).string()));
}

}  // namespace

void keep_later_output(RunDirectory& directory, StartingPoint& start) {
    const Configuration& configuration = start.configuration;
    const Step kept = start.own ? start.step() : -1;
    if (!directory.has_lost_checkpoints() && will_be_written_again(directory.path(), configuration, start.ledger, kept,
                                                                   start.ledger.stops_alike(kept, configuration)))
        return;
    if (!start.own) {
        start.ledger = {};
        return directory.move_aside();
    }
    directory.claim();
    move_later_output(directory, configuration.problem, kept, start.own->header.time);
}

// The values will differ, so a condition to stop may hold sooner than it did.
void keep_output_after_retreat(const RunDirectory& directory, const Configuration& configuration, Step step,
                               double time) {
    const OutputLedger ledger(directory.path(), configuration, step);
    if (!will_be_written_again(directory.path(), configuration, ledger, step, false))
        move_later_output(directory, configuration.problem, step, time);
}

}  // namespace dapple
