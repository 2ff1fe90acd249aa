// Preloaded into the program, this stands in for CUDA's driver, and makes PoCL's devices look like NVIDIA's cards.
// A card's memory is a file in memory. Some copies are made at once, and others only when waited for, so that a missing
// wait on either side gives wrong values. The environment steers it:
//   CUDA_FAIL    NAME:N fails the N-th call of that function
//   CUDA_SPOIL   the number of a card whose copies from other cards lose a bit
// At the end it prints what was not given back.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace {

constexpr int card_count = 2, failure = 999;
constexpr std::size_t granule = 1 << 16;

struct Mapping {
    std::size_t bytes = 0;
    int owner = -1;
    std::set<int> readers;
};

using Stream = std::vector<std::function<void()>>;

struct Driver {
    std::map<char*, Mapping> mappings;
    std::map<std::uint64_t, int> owners;  ///< By handle, which is a descriptor.
    std::vector<int> current;
    std::map<std::string, int> calls;
    int held = 0;  ///< Contexts and streams.

    ~Driver() {
        if (held != 0 || !mappings.empty() || !owners.empty() || !current.empty())
            static_cast<void>(std::fputs("CUDA: something was not given back\n", stderr));
    }
} driver;

bool is_set(const char* variable, const std::string& value) {
    const char* text = std::getenv(variable);
    return text != nullptr && text == value;
}

int answer(const std::string& name, const std::function<bool()>& work) {
    return !is_set("CUDA_FAIL", name + ":" + std::to_string(++driver.calls[name])) && work() ? 0 : failure;
}

const Mapping* reachable(char* address, std::size_t bytes) {
    auto found = driver.mappings.upper_bound(address);
    if (found == driver.mappings.begin() || driver.current.empty()) return nullptr;
    const auto& [start, mapping] = *--found;
    return address + bytes <= start + mapping.bytes && mapping.readers.contains(driver.current.back()) ? &mapping
                                                                                                       : nullptr;
}

/// PoCL's devices are the cards in reverse, so that only the UUID finds the right one.
int card_of(cl_device_id device) {
    static std::vector<cl_device_id> seen;
    if (std::ranges::find(seen, device) == seen.end()) seen.push_back(device);
    return card_count - 1 - static_cast<int>(std::ranges::find(seen, device) - seen.begin());
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
#define CUDA(name, parameters, work)         \
    extern "C" int name parameters {         \
        return answer(#name, [&]() -> bool { \
            work;                            \
            return true;                     \
        });                                  \
    }

CUDA(cuInit, (unsigned flags), if (flags != 0) return false)
CUDA(cuDeviceGetCount, (int* count), *count = card_count)
CUDA(cuDeviceGet, (int* card, int ordinal), *card = ordinal)
CUDA(cuDeviceGetUuid_v2, (char* uuid, int card), std::memset(uuid, card, 16))
CUDA(cuDevicePrimaryCtxRetain, (std::intptr_t * context, int card), *context = card + 1; ++driver.held)
CUDA(cuDevicePrimaryCtxRelease_v2, (int /*card*/), --driver.held)
CUDA(cuCtxPushCurrent_v2, (std::intptr_t context), driver.current.push_back(static_cast<int>(context - 1)))
CUDA(cuCtxPopCurrent_v2, (void* /*context*/), driver.current.pop_back())
CUDA(cuMemGetAllocationGranularity, (std::size_t * bytes), *bytes = granule)
CUDA(cuMemExportToShareableHandle, (int* descriptor, std::uint64_t handle), *descriptor = dup(static_cast<int>(handle)))
CUDA(cuMemImportFromShareableHandle, (std::uint64_t * handle, std::intptr_t descriptor),
     driver.owners[*handle = dup(static_cast<int>(descriptor))] = -1)
CUDA(cuMemRelease, (std::uint64_t handle), driver.owners.erase(handle); close(static_cast<int>(handle)))
CUDA(cuMemSetAccess, (char* address, std::size_t /*bytes*/, const int* access),
     driver.mappings.at(address).readers.insert(access[1]))
CUDA(cuMemUnmap, (char* address), driver.mappings.at(address).readers.clear())
CUDA(cuMemAddressFree, (char* address, std::size_t bytes), driver.mappings.erase(address); munmap(address, bytes))
CUDA(cuStreamCreate, (Stream * *stream), *stream = new Stream; ++driver.held)
CUDA(cuStreamSynchronize, (Stream * stream), for (const auto& copy : *stream) copy(); stream->clear())
CUDA(cuStreamDestroy_v2, (Stream * stream), delete stream; --driver.held)

extern "C" int cuMemCreate(std::uint64_t* handle, std::size_t bytes, const int* properties) {
    return answer("cuMemCreate", [&] {
        const int descriptor = memfd_create("card", 0);
        driver.owners[*handle = descriptor] = properties[3];
        return bytes % granule == 0 && ftruncate(descriptor, static_cast<off_t>(bytes)) == 0;
    });
}

extern "C" int cuMemAddressReserve(char** address, std::size_t bytes) {
    return answer("cuMemAddressReserve", [&] {
        *address = static_cast<char*>(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        driver.mappings[*address].bytes = bytes;
        return true;
    });
}

extern "C" int cuMemMap(char* address, std::size_t bytes, std::size_t /*offset*/, std::uint64_t handle) {
    return answer("cuMemMap", [&] {
        driver.mappings.at(address).owner = driver.owners.at(handle);
        return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, static_cast<int>(handle), 0) ==
               address;
    });
}

extern "C" int cuMemcpyDtoDAsync_v2(char* to, char* from, std::size_t bytes, Stream* stream) {
    return answer("cuMemcpyDtoDAsync_v2", [&] {
        const Mapping *source = reachable(from, bytes), *target = reachable(to, bytes);
        if (source == nullptr || target == nullptr) return false;
        const bool spoils = source->owner != target->owner && is_set("CUDA_SPOIL", std::to_string(target->owner));
        const auto copy = [=] {
            std::memcpy(to, from, bytes);
            if (spoils) to[bytes - 1] ^= 1;
        };
        driver.calls["cuMemcpyDtoDAsync_v2"] % 3 == 0 ? copy() : static_cast<void>(stream->emplace_back(copy));
        return true;
    });
}

extern "C" cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties* properties,
                                               cl_mem_flags flags, std::size_t bytes, void* /*host*/, cl_int* status) {
    *status = CL_INVALID_VALUE;
    if (answer("clCreateBufferWithProperties", [] { return true; }) != 0) return nullptr;
    const auto descriptor = static_cast<int>(properties[1]);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, bytes, memory, status);
}

extern "C" cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, std::size_t room, void* value,
                                  std::size_t* size) {
    constexpr cl_uint nvidia = 0x10de, uuid = 0x106a;
    std::string bytes;
    if (what == CL_DEVICE_EXTENSIONS)
        bytes = std::string("cl_khr_fp64 cl_khr_device_uuid cl_khr_external_memory_opaque_fd") + '\0';
    if (what == CL_DEVICE_VENDOR_ID) bytes.assign(reinterpret_cast<const char*>(&nvidia), sizeof nvidia);
    if (const int card = card_of(device); what == uuid) bytes.assign(16, static_cast<char>(card));
    if (bytes.empty())
        return reinterpret_cast<decltype(&clGetDeviceInfo)>(dlsym(RTLD_NEXT, "clGetDeviceInfo"))(device, what, room,
                                                                                                 value, size);
    if (size != nullptr) *size = bytes.size();
    if (value != nullptr) bytes.copy(static_cast<char*>(value), room);
    return CL_SUCCESS;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
