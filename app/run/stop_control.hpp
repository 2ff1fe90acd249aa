#pragma once

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <thread>

#include "app/config/schedule.hpp"

namespace dapple {

class Stopwatch {
public:
    [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Steady::now() - start_).count(); }

private:
    using Steady = std::chrono::steady_clock;
    Steady::time_point start_ = Steady::now();
};

/// Blocks the signals that Dapple obeys, in this thread and those that it starts. Returns the mask from before.
sigset_t block_signals();
/// One of them that has come, or 0.
int take_signal();

/// While it lives, a signal to stop ends the process at once with this code. For the start of a run, when nothing is
/// at stake yet and a driver's compiler cannot be interrupted. A StopControl must exist.
class ImmediateStop {
public:
    explicit ImmediateStop(int exit_code);
    void end() { watcher_ = {}; }

private:
    std::jthread watcher_;
};

/// The one object that decides when a run stops early.
class StopControl {
public:
    /// Blocks the signals, to be polled for instead. It must come before any thread starts; then no driver's handler
    /// can take them, and no compiler that a driver starts dies of them.
    StopControl(std::optional<Step> max_steps, std::optional<double> wall_seconds,
                std::optional<std::string> stop_file = {});

    /// Where --max-steps stops a run that this invocation takes up at `first`, or `never`.
    [[nodiscard]] Step last_step(Step first) const { return max_steps_ ? first + *max_steps_ : never; }

    /// Whether a signal, the wall time or the stop file asks for a stop as soon as can be.
    bool is_urgent();
    /// How often SIGUSR1 had come when is_urgent() last looked.
    [[nodiscard]] int checkpoint_requests() const { return checkpoint_requests_; }
    [[nodiscard]] const std::string& reason() const { return reason_; }

private:
    Stopwatch since_start_;
    std::optional<Step> max_steps_;
    std::optional<double> wall_seconds_;

    std::optional<std::string> stop_file_;
    double next_look_ = 0;  ///< For the file, in seconds since the start.
    bool is_urgent_ = false;
    int checkpoint_requests_ = 0;
    std::string reason_ = "--max-steps";
};

}  // namespace dapple
