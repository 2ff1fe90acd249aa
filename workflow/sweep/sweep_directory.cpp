#include "workflow/sweep/sweep_directory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

namespace dapple {
SweepDirectory::SweepDirectory(Path path, Listener& listener, bool leads)
    : path_(std::move(path)), listener_(listener) {
    if (is_sweep_directory(path_)) {
        if (leads) claim();
        return;
    }
    if (!leads)
        throw FileError(fmt::format("{} is not there; the ranks of a sweep must share a file system", path_.string()));
    if (std::filesystem::exists(path_) && !std::filesystem::is_directory(path_))
        throw InputError(fmt::format("{} is a file, and cannot be the sweep's directory", path_.string()));
    for (const Path& entry : list_directory(path_)) {
        if (entry.filename() == "lost+found") continue;
        throw InputError(
            fmt::format("{} holds files that are not a sweep's, such as {}; choose another directory with --output",
                        path_.string(), entry.filename().string()));
    }
}

void SweepDirectory::move_aside() {
    if (!lock_) return;
    const Path aside = unused_name(std::filesystem::canonical(path_), ".earlier-");
    std::filesystem::create_directory(aside);
    write_whole(aside / sweep_mark, "");
    for (const Path& member : list_directory(path_ / "members")) {
        if (!std::filesystem::exists(member / ".lock") && !is_resolved_configuration(member / "config.yaml")) continue;
        move_run_files(member, aside / "members" / member.filename());
        const auto is_spare = [](const Path& left) {
            return left.filename() == ".lock" || (left.filename() == "config.yaml" && is_resolved_configuration(left));
        };
        if (std::ranges::all_of(list_directory(member), is_spare)) std::filesystem::remove_all(member);
    }
    const std::regex summaries(R"(sweep(\.csv|(-\d+)?\.png))");
    for (const Path& entry : list_directory(path_)) {
        if (std::regex_match(entry.filename().string(), summaries))
            std::filesystem::rename(entry, aside / entry.filename());
    }
    listener_.warn(fmt::format("the earlier sweep is now in {}", aside.string()));
}

void SweepDirectory::claim() {
    if (lock_) return;
    std::filesystem::create_directories(path_);
    lock_.emplace(path_ / sweep_mark, path_, listener_);
}

}  // namespace dapple
