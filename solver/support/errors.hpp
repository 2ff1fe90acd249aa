#pragma once

#include <stdexcept>

namespace dapple {

/// The user asked for something that is malformed or cannot be treated correctly.
struct InputError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The state stopped being finite, or no step can follow it.
struct Divergence : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The run cannot reach its end, though its state is sound. The message has its own advice.
struct Impasse : Divergence {
    using Divergence::Divergence;
};

/// No usable device, too little memory, or a failed OpenCL call.
struct DeviceError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A driver cannot build Dapple's kernels, or builds them wrongly. Another device may do.
struct UnfitDevice : DeviceError {
    UnfitDevice(std::size_t device_index, const std::string& cause) : DeviceError(cause), index(device_index) {}
    std::size_t index;
};

/// The file system refused a read or a write.
struct FileError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

}  // namespace dapple
