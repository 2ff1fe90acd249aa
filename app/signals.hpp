#pragma once

#include <csignal>
#include <thread>
#include "workflow/run/stop_control.hpp"

namespace dapple {

/// Blocks the signals that Dapple obeys, in this thread and those that it starts. Returns the mask from before.
sigset_t block_signals();
/// One of them that has come, or 0.
int take_signal();

/// While it lives, a signal to stop ends the process at once with this code. For the start of a run, when nothing is
/// at stake yet and a driver's compiler cannot be interrupted. A SignalStop must exist.
class ImmediateStop {
public:
    explicit ImmediateStop(int exit_code);
    void end() { watcher_ = {}; }

private:
    std::jthread watcher_;
};

/// Also stops at a signal, and takes SIGUSR1 as a request for a checkpoint.
class SignalStop : public StopControl {
public:
    /// Blocks the signals, to be polled for instead. It must come before any thread starts; then no driver's handler
    /// can take them, and no compiler that a driver starts dies of them.
    explicit SignalStop(StopLimits limits) : StopControl(std::move(limits)) { block_signals(); }

protected:
    void poll() override;
};

}  // namespace dapple
