#pragma once

#include "solver/support/listener.hpp"
#include "workflow/config/request.hpp"

namespace dapple {

struct RunGradient {
    double time = 0, value = 0;
    /// For each name one number, or one for each point of the grid. The name of a list stands for its members.
    std::vector<std::pair<std::string, std::vector<double>>> slopes;
    Grid grid;
    double run_seconds = 0, backward_seconds = 0;  ///< Without the building of kernels.
};

/// Runs a model to its end, and differentiates one of its diagnostics there. It writes no file.
RunGradient differentiate_run(const RunRequest& request, const std::string& column, const std::vector<std::string>& by,
                              Listener& listener);

}  // namespace dapple
