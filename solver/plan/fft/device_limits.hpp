#pragma once

#include <cstddef>

namespace dapple {

/// All that planning knows of a device. The defaults are those of a common GPU.
struct DeviceLimits {
    std::size_t memory_bytes = std::size_t{8} << 30;
    std::size_t largest_allocation = std::size_t{2} << 30;
    std::size_t local_bytes = std::size_t{48} << 10;
    std::size_t group_size = 1024;
    bool prefers_serial = false;   ///< A CPU only emulates work-groups.
    std::size_t vector_bytes = 0;  ///< Of a CPU's registers.
    bool has_double = false;
    bool imports_cuda_memory = false;  ///< Then it may exchange messages without the host.
};

}  // namespace dapple
