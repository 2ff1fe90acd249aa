#pragma once

#include <chrono>

namespace dapple {

class Stopwatch {
public:
    [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Steady::now() - start_).count(); }

private:
    using Steady = std::chrono::steady_clock;
    Steady::time_point start_ = Steady::now();
};

}  // namespace dapple
