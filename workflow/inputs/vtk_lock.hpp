#pragma once

#include <mutex>

namespace dapple {

/// VTK's factories and information keys are global, and each member of a sweep writes on its own thread.
[[nodiscard]] inline std::unique_lock<std::mutex> lock_vtk() {
    static std::mutex mutex;
    return std::unique_lock(mutex);
}

}  // namespace dapple
