#pragma once

#include "solver/steady/branch_tracer.hpp"
#include "workflow/config/request.hpp"
#include "workflow/run/stop_control.hpp"

namespace dapple {

struct BranchRequest {
    RunRequest run;
    std::string variation;  ///< "parameters.NAME=A:B".
    std::size_t most_points = 0, most_branches = 0;
};

struct BranchResult {
    Path directory;
    std::string parameter;
    std::vector<BranchRow> rows;
    std::vector<std::string> endings;  ///< See BranchProgress.
    bool is_finished = false;
};

/// Runs the model at A, and follows its steady states towards B; or goes on from what the directory holds.
/// `before_writing` comes once the kernels are built.
BranchResult follow_branches(const BranchRequest& request, StopControl& stop, Listener& listener,
                             const std::function<void()>& before_writing);

}  // namespace dapple
