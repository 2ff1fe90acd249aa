#include "app/run/stop_control.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include <unistd.h>

namespace dapple {
namespace {

const sigset_t& watched_signals() {
    static const sigset_t signals = [] {
        sigset_t set;
        sigemptyset(&set);
        for (const int number : {SIGTERM, SIGINT, SIGUSR1, SIGUSR2}) sigaddset(&set, number);
        struct sigaction hangup {};
        sigaction(SIGHUP, nullptr, &hangup);
        if (hangup.sa_handler != SIG_IGN) sigaddset(&set, SIGHUP);  // nohup means what it says
        return set;
    }();
    return signals;
}

}  // namespace

sigset_t block_signals() {
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &watched_signals(), &before);
    return before;
}

int take_signal() {
    const timespec no_wait{};
    return std::max(0, sigtimedwait(&watched_signals(), nullptr, &no_wait));
}

ImmediateStop::ImmediateStop(int exit_code)
    : watcher_([exit_code](const std::stop_token& ended) {
          sigset_t signals = watched_signals();
          sigdelset(&signals, SIGUSR1);
          const timespec patience{0, 5'000'000};
          while (!ended.stop_requested()) {
              if (sigtimedwait(&signals, nullptr, &patience) > 0) std::_Exit(exit_code);
          }
      }) {}

StopControl::StopControl(std::optional<Step> max_steps, std::optional<double> wall_seconds,
                         std::optional<std::string> stop_file)
    : max_steps_(max_steps), wall_seconds_(wall_seconds), stop_file_(std::move(stop_file)) {
    block_signals();
}

bool StopControl::is_urgent() {
    while (const int number = take_signal()) {
        if (number == SIGUSR1) {
            ++checkpoint_requests_;
        } else {
            is_urgent_ = true;
            reason_ = number == SIGTERM  ? "SIGTERM"
                      : number == SIGINT ? "SIGINT"
                      : number == SIGHUP ? "SIGHUP"
                                         : "SIGUSR2";
        }
    }
    if (!is_urgent_ && wall_seconds_ && since_start_.seconds() >= *wall_seconds_) {
        is_urgent_ = true;
        reason_ = "--wall-time";
    }
    if (constexpr double interval = 0.2; !is_urgent_ && stop_file_ && since_start_.seconds() >= next_look_) {
        next_look_ = since_start_.seconds() + interval;
        is_urgent_ = access(stop_file_->c_str(), F_OK) == 0;
        if (is_urgent_) reason_ = "--stop-file";
    }
    return is_urgent_;
}

}  // namespace dapple
