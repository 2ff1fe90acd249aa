#pragma once

#include <future>
#include <thread>
#include "solver/support/listener.hpp"

namespace dapple {

/// Says a line if it lives for more than two seconds. That comes from another thread, so nothing else may use the
/// listener meanwhile.
class SlowWorkNote {
public:
    SlowWorkNote(Listener& listener, std::string line)
        : thread_([&listener, text = std::move(line), ended = end_.get_future()] {
              if (ended.wait_for(std::chrono::seconds(2)) == std::future_status::timeout) listener.waiting(text);
          }) {}
    ~SlowWorkNote() { end(); }
    SlowWorkNote(const SlowWorkNote&) = delete;
    SlowWorkNote& operator=(const SlowWorkNote&) = delete;

    void end() {
        if (!thread_.joinable()) return;
        end_.set_value();
        thread_.join();
    }

private:
    std::promise<void> end_;
    std::thread thread_;
};

inline constexpr const char* building_kernels = "building kernels; the driver keeps them, so the next start is quicker";

}  // namespace dapple
