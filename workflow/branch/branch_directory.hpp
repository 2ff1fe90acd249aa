#pragma once

#include "solver/steady/branch_tracer.hpp"
#include "solver/support/bounds.hpp"
#include "workflow/run/directory/run_directory.hpp"

namespace dapple {

/// The files of `dapple branch`; docs/branches.md describes them.
class BranchDirectory {
public:
    /// What the table and the report say of the whole.
    struct Heading {
        std::string parameter;
        Bounds range;
        std::vector<std::string> columns;
        std::string configuration;
        std::uint64_t identity = 0;  ///< Of all that decides the rows.
    };

    /// Changes nothing. Refuses a directory that holds anything else; or other branches, unless it is to be fresh.
    BranchDirectory(Path path, Heading heading, bool is_fresh, Listener& listener);

    std::optional<BranchProgress> take_earlier() { return std::exchange(earlier_, std::nullopt); }
    /// Creates and locks it, and drops the states from this row on.
    void open(std::size_t rows);
    /// The output fields of the workspace's state.
    void write_state(std::size_t row, double parameter, Workspace& workspace, const std::vector<double>& volumes) const;
    /// The table, the index and the report; and last what it goes on from.
    void save(const BranchProgress& progress, bool is_finished) const;

private:
    [[nodiscard]] std::string report(const BranchProgress& progress, bool is_finished) const;

    Path path_;
    Heading heading_;
    bool moves_aside_ = false;
    Listener& listener_;
    std::optional<DirectoryLock> lock_;
    std::optional<BranchProgress> earlier_;
};

}  // namespace dapple
