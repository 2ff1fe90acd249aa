#include "workflow/run/directory/run_directory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <regex>

#include "checkpoints/step_names.hpp"
#include "workflow/config/input_section.hpp"
#include "workflow/config/series_section.hpp"
#include "workflow/inputs/csv_input.hpp"
#include "workflow/inputs/limits.hpp"
#include "workflow/run/directory/migration.hpp"

namespace dapple {
namespace {

// These lines identify run directories, so they must never change.
constexpr std::string_view configuration_mark = "# Resolved by Dapple, with every default filled in.\n";
constexpr std::string_view ancestor_mark = "# This run started from a checkpoint of another.\n";

bool has_own_configuration(const Path& directory) { return is_resolved_configuration(directory / "config.yaml"); }

/// Whether an entry can be left by a run that was killed before it wrote anything, or by an empty volume.
bool is_harmless(const Path& entry) {
    const std::string name = entry.filename().string();
    if (name == "checkpoints" && std::filesystem::is_directory(entry)) {
        const std::vector<Path> inside = list_directory(entry);
        return std::all_of(inside.begin(), inside.end(), [](auto& p) { return p.extension() == PendingFile::suffix; });
    }
    return name == ".lock" || name == "config.yaml.partial" || name == "lost+found";
}

/// The path is relative to the run directory.
bool is_run_file(const Path& path) {
    static const std::regex names(
        R"((checkpoints/\d{12}\.h5(\.damaged-\d+)?|inputs/[^/]+\.(h5|csv)(\.earlier-\d+)?|(earlier-\d+/)?()"
        R"(fields/\d{12}(\.p?vti|/\d+\.vti)|surfaces/\d{12}\.vtp|pictures/\d{12}\.png|(fields|surfaces)\.pvd|)"
        R"((diagnostics|spectrum|tips)\.csv(\.earlier-\d+)?)|)"
        R"(report\.html|movie\.gif|warning\.txt|diverged\.txt|\.outputs|\.last-finite)(\.partial)?|config\.yaml\.partial)");
    return std::regex_match(path.generic_string(), names);
}

bool is_run_folder(const Path& path) {
    static const std::regex names(
        R"(checkpoints|inputs|earlier-\d+|(earlier-\d+/)?(pictures|surfaces|fields(/\d{12})?))");
    return std::regex_match(path.generic_string(), names);
}

bool is_wholly_own(const Path& directory, const Path& entry) {
    const Path name = entry.lexically_relative(directory);
    if (!std::filesystem::is_directory(entry)) return is_run_file(name);
    return is_run_folder(name) && std::ranges::all_of(list_directory(entry), [&](const Path& inner) {
               return is_wholly_own(directory, inner);
           });
}

void move_own(const Path& directory, const Path& entry, const Path& target) {
    const Path name = entry.lexically_relative(directory);
    if (is_wholly_own(directory, entry)) {
        std::filesystem::create_directories((target / name).parent_path());
        std::filesystem::rename(entry, target / name);
    } else if (is_run_folder(name)) {
        for (const Path& inner : list_directory(entry)) move_own(directory, inner, target);
    }
}

}  // namespace

std::optional<Step> written_step(const Path& entry) {
    for (const char* suffix : {".vti", ".pvti", ".vtp", ".png", ""}) {
        if (const std::optional<Step> step = step_of(entry, suffix)) return step;
    }
    return std::nullopt;
}

// Checkpoints go first, and the configuration is copied, so that what a kill leaves is a run that lost its checkpoints.
void move_run_files(const Path& directory, const Path& target) {
    std::filesystem::create_directories(target);
    if (has_own_configuration(directory)) std::filesystem::copy_file(directory / "config.yaml", target / "config.yaml");
    if (std::filesystem::exists(directory / "checkpoints")) move_own(directory, directory / "checkpoints", target);
    for (const Path& entry : list_directory(directory)) move_own(directory, entry, target);
    sync_directory(target);
}

bool is_resolved_configuration(const Path& path) {
    return std::filesystem::is_regular_file(path) && read_start(path, configuration_mark.size()) == configuration_mark;
}

DirectoryLock::DirectoryLock(const Path& file, const Path& shown_directory, Listener& listener)
    : file_(file, O_RDWR | O_CREAT) {
    if (flock(file_.descriptor(), LOCK_EX | LOCK_NB) == 0) return;
    if (errno == EWOULDBLOCK)
        throw FileError(fmt::format("another process is writing in {}", shown_directory.string()));
    listener.warn(fmt::format("this file system cannot lock {}; make sure that only one run writes there",
                              shown_directory.string()));
}

RunDirectory::RunDirectory(Path path, Listener& listener)
    : shown_(std::move(path)),
      path_(std::filesystem::weakly_canonical(std::filesystem::absolute(shown_))),
      listener_(listener) {
    if (!path_.has_filename()) path_ = path_.parent_path();
    if (std::filesystem::exists(path_) && !std::filesystem::is_directory(path_)) {
        throw InputError(fmt::format("{} is a file, and cannot be the run directory", shown_.string()));
    }
    held_run_ = holds_run();
    if (held_run_) {
        if (access((path_ / ".lock").c_str(), W_OK) == 0) lock();  // a finished run may be read-only
        return;
    }
    const std::vector<Path> entries = list_directory(path_);
    const auto foreign = std::find_if_not(entries.begin(), entries.end(), is_harmless);
    if (foreign == entries.end()) return;
    throw InputError(
        fmt::format("{} holds files that are not a Dapple run's, such as {}; choose another directory with "
                    "--output",
                    shown_.string(), foreign->filename().string()));
}

bool RunDirectory::holds_run() const {
    // A resolved configuration alone may be a copy in the user's own folder.
    const auto holds = [&](const char* name) { return std::filesystem::exists(path_ / name); };
    return (has_own_configuration(path_) && (holds(".lock") || holds("fields.pvd") || holds("surfaces.pvd"))) ||
           !CheckpointStore(checkpoints()).steps().empty();
}

void RunDirectory::lock() { lock_.emplace(path_ / ".lock", shown_, listener_); }

std::optional<EarlierRun> RunDirectory::find_earlier_run() const {
    return held_run_ ? inspect_run(shown_, listener_) : std::nullopt;
}

bool RunDirectory::has_lost_checkpoints() const { return held_run_ && !std::filesystem::exists(checkpoints()); }

void RunDirectory::move_aside() {
    if (!held_run_) return;
    const Path aside = unused_name(path_, ".earlier-");
    claim();
    move_run_files(path_, aside);
    held_run_ = false;
    listener_.warn(fmt::format("the earlier run is now in {}", aside.string()));
}

void RunDirectory::claim() {
    if (lock_) return;
    std::filesystem::create_directories(path_);
    lock();
    if (!held_run_ && holds_run())
        throw FileError(fmt::format("another process has just started a run in {}", shown_.string()));
}

void RunDirectory::store_inputs(const Problem& problem, const std::function<bool(const std::string&)>& is_known) const {
    const auto make_room = [&](const std::string& name, const Path& path) {
        if (is_known(name) || !std::filesystem::exists(path)) return;
        const Path aside = unused_name(path, ".earlier-");
        std::filesystem::rename(path, aside);
        listener_.warn(fmt::format("the run keeps its copy of an input in {}; the file that was there is now {}",
                                   path.string(), aside.string()));
    };
    for (const Input& input : problem.inputs) {
        if (input.slope_of) continue;
        make_room(input.name, path_ / stored_input_path(input));
        store_input(input, problem.box().dimensions, path_);
    }
    for (std::size_t i = 0; i < problem.series.size(); ++i) {
        const Path path = path_ / stored_series_path(problem.series[i]);
        make_room(problem.series[i].name, path);
        std::filesystem::create_directory(path.parent_path());
        write_whole(path, series_as_csv(*problem.graph.series[i]));
        sync_directory(path.parent_path());
    }
}

void RunDirectory::write_configuration(const std::string& resolved, const Ancestor& ancestor) const {
    write_whole(path_ / "config.yaml",
                fmt::format("{}{}{}", configuration_mark, ancestor.path.empty() ? "" : ancestor_mark, resolved));
    sync_directory(path_);
}

namespace {

std::optional<EarlierRun> read_run(const Path& directory, Listener& listener) {
    const auto [newest, complaints] = CheckpointStore(directory / "checkpoints").search();
    if (newest) {
        for (const std::string& complaint : complaints) listener.warn(complaint + "; skipping it");
        return EarlierRun{newest, newest->header.configuration, newest->path.string()};
    }
    if (!complaints.empty()) {
        throw InputError(fmt::format(
            "every checkpoint in {} is damaged; restore one, or start again with 'dapple run CONFIG --fresh'\n{}",
            directory.string(), fmt::join(complaints, "\n")));
    }
    if (!has_own_configuration(directory)) return std::nullopt;
    const Path path = directory / "config.yaml";
    std::string text = read_start(path, 2 * limits::yaml_text_bytes);
    if (std::string_view(text).substr(configuration_mark.size()).starts_with(ancestor_mark)) {
        throw InputError(fmt::format(
            "{} was started with --from and has lost its checkpoints; start again with --fresh", directory.string()));
    }
    return EarlierRun{std::nullopt, std::move(text), path.string()};
}

}  // namespace

std::optional<EarlierRun> inspect_run(const Path& directory, Listener& listener) {
    std::optional<EarlierRun> run = read_run(directory, listener);
    if (run) migrate(*run);
    return run;
}

}  // namespace dapple
