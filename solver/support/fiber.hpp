#pragma once

#include <functional>
#include <memory>

namespace dapple {

/// A function with a stack of its own, which can pause anywhere but in a handler of an exception. It runs on the thread
/// that resumes it, since to wake another thread takes longer than a step on a GPU.
class Fiber {
public:
    /// `work` must not throw. It first runs at resume(), and must have ended before the fiber is destroyed.
    explicit Fiber(std::function<void()> work);
    ~Fiber();
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;

    /// Returns when the work pauses or ends. After an end, it starts again.
    void resume();
    /// From within the work.
    void pause();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace dapple
