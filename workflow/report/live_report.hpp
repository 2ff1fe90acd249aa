#pragma once

#include <atomic>
#include <future>

#include "solver/support/stopwatch.hpp"
#include "workflow/report/report.hpp"

namespace dapple {

/// Rewrites report.html while a run goes on, on a thread of its own, and for at most a fiftieth of the time. A failure
/// is left to the run's last report to tell.
class LiveReport {
public:
    LiveReport() = default;
    ~LiveReport() { abandon(); }
    LiveReport(const LiveReport&) = delete;
    LiveReport& operator=(const LiveReport&) = delete;

    /// Whether it is time for the next one. If so, start() must follow, on any thread.
    bool claim();
    void start(ReportedRun run);
    /// Returns when none is being written. No start() may be under way.
    void abandon();

private:
    Stopwatch clock_;
    std::atomic<double> next_time_ = 0;
    std::atomic<bool> is_abandoned_ = false;
    double pause_ = 1;  ///< In seconds, after the last one.
    std::future<void> writing_;
};

}  // namespace dapple
