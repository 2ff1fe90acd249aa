#include "workflow/run/stop_control.hpp"

#include <unistd.h>

namespace dapple {

bool StopControl::is_urgent() {
    poll();
    if (!is_urgent_ && limits_.wall_seconds && since_start_.seconds() >= *limits_.wall_seconds)
        request_stop("--wall-time");
    if (constexpr double interval = 0.2; !is_urgent_ && limits_.stop_file && since_start_.seconds() >= next_check_) {
        next_check_ = since_start_.seconds() + interval;
        if (access(limits_.stop_file->c_str(), F_OK) == 0) request_stop("--stop-file");
    }
    return is_urgent_;
}

}  // namespace dapple
