#include "workflow/report/live_report.hpp"

#include <algorithm>

namespace dapple {

bool LiveReport::claim() {
    if (clock_.seconds() < next_time_) return false;
    next_time_ = INFINITY;
    return true;
}

void LiveReport::start(ReportedRun run) {
    static constexpr double least_pause = 1, pause_per_work = 50, longest_reload = 10;
    run.reload_seconds = std::min(pause_, longest_reload);
    is_abandoned_ = false;
    writing_ = std::async(std::launch::async, [this, run = std::move(run)] {
        const Stopwatch work;
        try {
            write_report(run, [this] { return is_abandoned_.load(); });
            pause_ = std::max(least_pause, pause_per_work * work.seconds());
        } catch (const std::exception&) {
            pause_ = longest_reload;
        }
        next_time_ = clock_.seconds() + pause_;
    });
}

void LiveReport::abandon() {
    is_abandoned_ = true;
    if (writing_.valid()) writing_.get();
}

}  // namespace dapple
