#include "app/signals.hpp"

#include <algorithm>
#include <cstdlib>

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

void SignalStop::poll() {
    while (const int number = take_signal()) {
        if (number == SIGUSR1) {
            request_checkpoint();
        } else {
            request_stop(number == SIGTERM  ? "SIGTERM"
                         : number == SIGINT ? "SIGINT"
                         : number == SIGHUP ? "SIGHUP"
                                            : "SIGUSR2");
        }
    }
}

}  // namespace dapple
