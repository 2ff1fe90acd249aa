#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "solver/opencl/kernel_builders.hpp"
#include "solver/opencl/launch_gate.hpp"

namespace dapple {

/// One device with its own OpenCL context, an in-order queue, and the programs built for it.
class Connection {
public:
    explicit Connection(std::size_t device_index);

    /// Each source is built once. With DAPPLE_DUMP_KERNELS set to a directory, it is also saved there.
    const cl::Program& build(const std::string& source);

    /// Has many built side by side, where the driver allows that.
    void build_all(std::vector<std::string> sources);

    /// When nothing uses it any more. Returns whether it can serve again.
    bool make_idle();

    /// Names the device and its driver.
    [[nodiscard]] UnfitDevice unfit(std::string_view cause) const;

    /// The hashes of the kernels that have given their known answers here.
    std::set<std::uint64_t> checked_kernels;
    /// From when build_all() has met a program that the driver did not have.
    std::optional<KernelBuilders> builders;
    bool has_built_ahead = false;  ///< Whether they have been given programs that are not needed yet.

    const std::size_t index;
    const cl::Device device;
    const cl::Context context;
    const cl::CommandQueue queue;
    const LaunchGate gate{device, queue};  ///< For every kernel on the queue.

private:
    [[nodiscard]] cl::Program compile(const std::string& source) const;

    std::map<std::string, cl::Program> programs_;
};

/// From now on, connect() gives out a device's last connection again once it is free. A process that makes one
/// simulation after another then opens no further context, and builds and checks each kernel once.
void keep_idle_connections();

}  // namespace dapple
