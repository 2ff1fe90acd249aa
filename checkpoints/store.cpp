#include "checkpoints/store.hpp"

#include <fmt/format.h>
#include "checkpoints/step_names.hpp"

namespace dapple {

Path CheckpointStore::path_of(Step step) const { return directory_ / (step_name(step) + ".h5"); }

std::vector<Step> CheckpointStore::steps() const {
    std::vector<Step> found;
    for (const Path& entry : list_directory(directory_)) {
        if (const auto step = step_of(entry, ".h5")) found.push_back(*step);
    }
    return found;
}

CheckpointStore::Search CheckpointStore::search() const {
    Search search;
    const std::vector<Step> found = steps();
    for (auto step = found.rbegin(); step != found.rend() && !search.newest_sound; ++step) {
        const Path path = path_of(*step);
        try {
            const CheckpointReader reader(path);
            if (reader.header().step != *step) {
                throw DamagedCheckpoint(fmt::format("{} holds step {}", path.string(), reader.header().step));
            }
            reader.verify();
            search.newest_sound = {path, reader.header()};
        } catch (const DamagedCheckpoint& damage) {
            search.complaints.emplace_back(damage.what());
        }
    }
    return search;
}

void CheckpointStore::open_at(Step step, const std::vector<Step>& pinned_steps,
                              const std::function<bool(const CheckpointHeader&)>& stays) {
    pinned_.insert(pinned_steps.begin(), pinned_steps.end());
    std::filesystem::create_directory(directory_);
    for (const Path& entry : list_directory(directory_)) {
        if (step_of(entry, std::string(".h5").append(PendingFile::suffix))) std::filesystem::remove(entry);
    }
    for (const Step found : steps()) {
        const Path path = path_of(found);
        if (found > step) {
            std::filesystem::rename(path, unused_name(path, ".damaged-"));
            continue;
        }
        try {
            const CheckpointHeader header = CheckpointReader(path).header();
            if (header.is_pinned || stays(header)) pinned_.insert(found);
            if (!is_pinned(found)) prunable_.push_back(found);
        } catch (const InputError&) {
            continue;  // whether it was pinned cannot be told, so it stays
        }
    }
}

void CheckpointStore::prune_after(Step step, std::size_t keep) {
    if (!prunable_.empty() && prunable_.back() == step) prunable_.pop_back();
    if (!is_pinned(step)) prunable_.push_back(step);
    for (; prunable_.size() > keep; prunable_.pop_front()) std::filesystem::remove(path_of(prunable_.front()));
}

void CheckpointStore::remove_after(Step step) {
    const std::vector<Step> found = steps();
    for (auto later = found.rbegin(); later != found.rend() && *later > step; ++later)
        std::filesystem::remove(path_of(*later));
    std::erase_if(prunable_, [&](Step own) { return own > step; });
    sync_directory(directory_);
}

}  // namespace dapple
