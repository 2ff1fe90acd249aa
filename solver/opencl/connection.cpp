#include "solver/opencl/connection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <future>
#include <utility>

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
    if (device.getInfo<CL_DEVICE_NAME>().starts_with("Oclgrind")) options += " -DDETECTS_RACES";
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

/// Each takes a core, and a context on the device.
std::size_t most_builders(const cl::Device& device) {
    constexpr std::size_t memory_for_each = std::size_t{2} << 30, most = 12;
    if (!has_builder_program() || !has_extension(device, "cl_nv_compiler_options")) return 0;
    const std::size_t count = std::min<std::size_t>(
        {most, usable_cores() - 1, device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>() / memory_for_each});
    return count < 2 ? 0 : count;
}

struct IdleConnections {
    std::mutex mutex;
    bool are_kept = false;
    std::map<std::size_t, std::unique_ptr<Connection>> by_device;
};

// It is never destroyed, since a driver may shut down first.
IdleConnections& idle_connections() {
    static auto* const idle = new IdleConnections;
    return *idle;
}

}  // namespace

Connection::Connection(std::size_t device_index)
    : index(device_index), device(find_device(device_index)), context(device), queue(context, device) {}

const cl::Program& Connection::build(const std::string& source) {
    if (const auto known = programs_.find(source); known != programs_.end()) return known->second;
    if (builders) builders->take_over(source);
    return programs_.emplace(source, compile(source)).first->second;
}

// A build that takes long is not in the driver's cache, and then the others hardly are.
void Connection::build_all(std::vector<std::string> sources) {
    constexpr std::chrono::milliseconds from_cache(100);
    if (most_builders(device) == 0) return;
    std::erase_if(sources, [&](const std::string& source) { return source.empty() || programs_.contains(source); });
    for (bool is_cached = true; is_cached;) {
        const auto next = std::ranges::find_if(
            sources, [&](const std::string& source) { return !builders || !builders->is_building(source); });
        if (next == sources.end()) break;
        const std::string source = *next;
        std::erase(sources, source);
        auto built = std::async(std::launch::async, [&] { return compile(source); });
        is_cached = built.wait_for(from_cache) == std::future_status::ready;
        if (!is_cached && !builders) builders.emplace(index, most_builders(device));
        if (!is_cached) builders->add(std::exchange(sources, {}), true);
        programs_.emplace(source, built.get());
    }
    if (builders) builders->add(std::move(sources), true);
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

bool Connection::make_idle() {
    constexpr std::size_t most_idle_programs = 256;
    builders.reset();
    has_built_ahead = false;
    if (programs_.size() > most_idle_programs) programs_.clear(), checked_kernels.clear();
    return clFinish(queue()) == CL_SUCCESS;
}

void keep_idle_connections() {
    const std::lock_guard lock(idle_connections().mutex);
    idle_connections().are_kept = true;
}

std::shared_ptr<Connection> connect(const DeviceInfo& device) {
    IdleConnections& idle = idle_connections();
    std::unique_lock lock(idle.mutex);
    std::unique_ptr<Connection> connection = std::move(idle.by_device[device.index]);
    const bool is_kept = idle.are_kept;
    lock.unlock();
    if (!connection) connection = on_device([&] { return std::make_unique<Connection>(device.index); });
    if (!is_kept) return connection;
    return {connection.release(), [&idle](Connection* used) {
                std::unique_ptr<Connection> own(used);
                if (!own->make_idle()) return;
                const std::lock_guard guard(idle.mutex);
                std::swap(idle.by_device[own->index], own);
            }};
}

}  // namespace dapple
