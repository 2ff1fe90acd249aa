#pragma once

#include "solver/runtime/placement.hpp"

namespace dapple {

struct HistoryError {
    std::string name;
    double size = 0;   ///< Its greatest magnitude; for a time, the length of the run.
    double error = 0;  ///< The mean over the points, since a time may jump at a few of them.
};

/// Of each history at the end, against the same problem under finer, controlled steps.
std::vector<HistoryError> history_errors(Problem configured, Problem finer, Step end, const DeviceRequest& request,
                                         Listener& listener);

}  // namespace dapple
