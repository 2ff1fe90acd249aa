#pragma once

#include <deque>
#include <functional>
#include <set>

#include "checkpoints/format.hpp"

namespace dapple {

struct StoredCheckpoint {
    Path path;
    CheckpointHeader header;
};

/// The checkpoints of one run, in one directory.
class CheckpointStore {
public:
    explicit CheckpointStore(Path directory) : directory_(std::move(directory)) {}

    struct Search {
        std::optional<StoredCheckpoint> newest_sound;
        std::vector<std::string> complaints;  ///< One for each damaged checkpoint that is newer.
    };
    /// Changes nothing on disk.
    [[nodiscard]] Search search() const;
    [[nodiscard]] std::vector<Step> steps() const;
    [[nodiscard]] Path path_of(Step step) const;

    /// Prepares to go on from the checkpoint of `step`. Newer ones can only be damaged, and are renamed.
    /// Checkpoints at `pinned_steps`, like those written as pinned and those that `stays` accepts, will never be
    /// pruned.
    void open_at(Step step, const std::vector<Step>& pinned_steps,
                 const std::function<bool(const CheckpointHeader&)>& stays);
    [[nodiscard]] bool is_pinned(Step step) const { return pinned_.contains(step); }

    /// Notes a checkpoint that has been published, and then prunes all but the newest `keep`.
    void prune_after(Step step, std::size_t keep);

    /// Removes those that a run has gone back on.
    void remove_after(Step step);

private:
    Path directory_;
    std::set<Step> pinned_;
    std::deque<Step> prunable_;
};

}  // namespace dapple
