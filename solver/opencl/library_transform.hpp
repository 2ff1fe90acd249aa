#pragma once

#include <memory>

#include "solver/opencl/context.hpp"

namespace dapple {

/// Unnormalised complex transforms of contiguous lines, in place, by VkFFT.
class LibraryFft {
public:
    /// `workspace` must hold the lines at the length to which Bluestein's method pads them, a power of two.
    LibraryFft(const Context& context, std::size_t length, std::size_t line_count, const cl::Buffer& lines,
               const cl::Buffer& workspace);
    ~LibraryFft();
    LibraryFft(const LibraryFft&) = delete;
    LibraryFft& operator=(const LibraryFft&) = delete;

    void forward() { enqueue(-1, has_run_forward_); }
    void inverse() { enqueue(1, has_run_inverse_); }

private:
    void enqueue(int direction, bool& has_run);

    struct State;
    std::unique_ptr<State> state_;
    const LaunchGate& gate_;
    bool has_run_forward_ = false, has_run_inverse_ = false;
};

}  // namespace dapple
