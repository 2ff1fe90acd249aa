#include "solver/opencl/connection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>

#include "solver/opencl/devices.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/support/hash.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

cl::Device find_device(std::size_t index) {
    const std::vector<cl::Device> devices = opencl_devices();
    if (index >= devices.size()) throw DeviceError(fmt::format("device {} has gone", index));
    return devices[index];
}

std::string build_options(const cl::Device& device) {
    std::string options = "-cl-std=CL1.2 -w";
    // A field that dies out fills with denormal numbers, on which a CPU is many times slower.
    if (device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU) options += " -cl-denorms-are-zero -DIS_CPU";
    if (is_rusticl(device)) options += " -DVECTOR_POINTS";
    // See kernels/common/registers.cl.
    if (has_extension(device, "cl_nv_compiler_options"))
        options += fmt::format(" -cl-nv-maxrregcount={} -DLIMITS_REGISTERS", DeviceProfile::spared_registers);
    // Every driver for such a card knows the hints of kernels/common/cache_hints.cl.
    constexpr cl_uint hopper = 9;
    if (has_extension(device, "cl_nv_device_attribute_query") &&
        device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() >= hopper)
        options += " -DHINTS_CACHE";
    return options;
}

}  // namespace

Connection::Connection(std::size_t device_index)
    : index(device_index), device(find_device(device_index)), context(device), queue(context, device) {}

const cl::Program& Connection::build(const std::string& source) {
    if (const auto known = programs_.find(source); known != programs_.end()) return known->second;
    return programs_.emplace(source, compile(source)).first->second;
}

// Drivers for CPUs compile one program at a time.
void Connection::build_all(std::vector<std::string> sources) {
    if (device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU) return;
    std::ranges::sort(sources);
    sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
    std::erase_if(sources, [&](const std::string& source) { return programs_.contains(source); });
    std::vector<cl::Program> built(sources.size());
    std::atomic<std::size_t> next = 0;
    parallel_for(sources.size(), 1, [&](std::size_t /*first*/, std::size_t /*end*/) {
        for (std::size_t i = next++; i < sources.size(); i = next++) built[i] = compile(sources[i]);
    });
    for (std::size_t i = 0; i < sources.size(); ++i) programs_.emplace(std::move(sources[i]), std::move(built[i]));
}

cl::Program Connection::compile(const std::string& source) const {
    if (const char* directory = std::getenv("DAPPLE_DUMP_KERNELS")) {
        std::ofstream(fmt::format("{}/{:016x}.cl", directory, hash_text(source))) << source;
    }
    // Cards that want one program at once take turns, so that the later ones find it in the driver's cache.
    static std::array<std::mutex, 64> turns;
    const std::lock_guard lock(turns.at(hash_text(source) % turns.size()));
    cl::Program program(context, source);
    try {
        program.build({device}, build_options(device).c_str());
    } catch (const cl::BuildError& error) {
        if (error.err() != CL_BUILD_PROGRAM_FAILURE && error.err() != CL_INVALID_BUILD_OPTIONS &&
            error.err() != CL_COMPILER_NOT_AVAILABLE)
            throw explain(error);
        constexpr std::size_t longest_log = 4000;
        const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device).substr(0, longest_log);
        const bool has_log = log.find_first_not_of(" \n") != std::string::npos;
        throw unfit(fmt::format("cannot build the kernels: {}. Its compiler, for {}, {}", explain(error).what(),
                                device.getInfo<CL_DEVICE_OPENCL_C_VERSION>(),
                                has_log ? "says:\n" + log : "gives no reason"));
    }
    return program;
}

UnfitDevice Connection::unfit(std::string_view cause) const {
    return {index, fmt::format("device {}, {}, with the driver {} {}, {}", index, device.getInfo<CL_DEVICE_NAME>(),
                               cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>(),
                               device.getInfo<CL_DRIVER_VERSION>(), cause)};
}

std::shared_ptr<Connection> connect(const DeviceInfo& device) {
    return on_device([&] { return std::make_shared<Connection>(device.index); });
}

}  // namespace dapple
