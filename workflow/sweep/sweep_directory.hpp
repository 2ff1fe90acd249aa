#pragma once

#include "workflow/run/directory/run_directory.hpp"

namespace dapple {

/// A sweep's directory, and the right to write in it. Each member is a run directory under members/.
class SweepDirectory {
public:
    /// Changes nothing. Locks the directory if it holds a sweep, and refuses one that holds anything else. A process
    /// that does not lead takes the directory that the leader has claimed.
    SweepDirectory(Path path, Listener& listener, bool leads);

    [[nodiscard]] const Path& path() const { return path_; }
    [[nodiscard]] Listener& listener() const { return listener_; }
    [[nodiscard]] Path member(const std::string& name) const { return path_ / "members" / name; }

    /// Moves what an earlier sweep wrote aside, and says where. Other files stay.
    void move_aside();
    /// Creates and locks the directory, if it held no sweep.
    void claim();

private:
    Path path_;
    Listener& listener_;
    std::optional<DirectoryLock> lock_;
};

}  // namespace dapple
