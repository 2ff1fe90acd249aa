#include "solver/opencl/cuda_driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace dapple {
namespace {

// These repeat the layouts and numbers of the driver's interface.
constexpr int posix_descriptor = 1;
constexpr std::uint64_t no_flags = 0;
using Uuid = std::array<unsigned char, 16>;

struct MemoryLocation {
    int is_device = 1, device = 0;
};

struct AllocationProperties {
    int is_pinned = 1, handle_types = posix_descriptor;
    MemoryLocation location;
    std::array<std::uint64_t, 2> unused{};
};

struct AccessDescription {
    MemoryLocation location;
    int reads_and_writes = 3;
};

/// The arguments must have the very types of the function's parameters. It returns 0, or the driver's error.
template <class... Arguments>
int try_cuda(const char* name, Arguments... arguments) noexcept {
    constexpr int not_found = 500;
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    void* const function = library == nullptr ? nullptr : dlsym(library, name);
    return function == nullptr ? not_found : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
    if (const int error = try_cuda(name, arguments...))
        throw DeviceError(fmt::format("{} failed with CUDA error {}", name, error));
}

}  // namespace

bool imports_cuda_memory(const cl::Device& device) {
    constexpr cl_uint nvidia = 0x10de;
    const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
    return device.getInfo<CL_DEVICE_VENDOR_ID>() == nvidia &&
           extensions.find("cl_khr_external_memory_opaque_fd") != std::string::npos &&
           extensions.find("cl_khr_device_uuid") != std::string::npos;
}

/// Leaves the thread with the context that it had, which another library in the process may own.
class CudaCard::Current {
public:
    explicit Current(const CudaCard& card) : is_pushed_(try_cuda("cuCtxPushCurrent_v2", card.context_) == 0) {}
    ~Current() {
        void* popped = nullptr;
        if (is_pushed_) try_cuda("cuCtxPopCurrent_v2", &popped);
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;

private:
    bool is_pushed_;
};

CudaCard::CudaCard(const cl::Device& device) {
    constexpr cl_device_info device_uuid = 0x106a;
    Uuid wanted{}, uuid{};
    const cl_int status = clGetDeviceInfo(device(), device_uuid, wanted.size(), wanted.data(), nullptr);
    if (status != CL_SUCCESS) throw explain(cl::Error(status, "clGetDeviceInfo"));
    int count = 0;
    cuda("cuInit", 0U);
    cuda("cuDeviceGetCount", &count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        cuda("cuDeviceGet", &device_, ordinal);
        cuda("cuDeviceGetUuid_v2", uuid.data(), device_);
        if (uuid != wanted) continue;
        cuda("cuDevicePrimaryCtxRetain", &context_, device_);
        return;
    }
    throw DeviceError("CUDA's driver has no card with the device's UUID");
}

CudaCard::~CudaCard() { try_cuda("cuDevicePrimaryCtxRelease_v2", device_); }

CardMemory::CardMemory(std::size_t bytes, const CudaCard& card) : card_(card), bytes_(bytes) {
    const AllocationProperties properties{.location = {.device = card.device_}};
    std::size_t granule = 0;
    cuda("cuMemGetAllocationGranularity", &granule, &properties, 0);
    bytes_ = divide_up(bytes, granule) * granule;
}

CardMemory::CardMemory(const CudaCard& card, std::size_t bytes) : CardMemory(bytes, card) {
    const CudaCard::Current current(card_);
    const AllocationProperties properties{.location = {.device = card.device_}};
    std::uint64_t handle = 0;
    cuda("cuMemCreate", &handle, bytes_, &properties, no_flags);
    handle_ = handle;
    map();
}

CardMemory::CardMemory(const CudaCard& reader, std::size_t bytes, const Descriptor& exported)
    : CardMemory(bytes, reader) {
    if (exported.get() < 0) throw DeviceError("another rank's memory was not handed over");
    const CudaCard::Current current(card_);
    std::uint64_t handle = 0;
    cuda("cuMemImportFromShareableHandle", &handle, std::intptr_t{exported.get()}, posix_descriptor);
    handle_ = handle;
    map();
}

void CardMemory::map() {
    cuda("cuMemAddressReserve", &address_, bytes_, std::size_t{0}, std::uint64_t{0}, no_flags);
    cuda("cuMemMap", address_, bytes_, std::size_t{0}, handle_.value_or(0), no_flags);
    is_mapped_ = true;
    grant_access(card_);
}

CardMemory::~CardMemory() {
    const CudaCard::Current current(card_);
    if (is_mapped_) try_cuda("cuMemUnmap", address_, bytes_);
    if (address_ != 0) try_cuda("cuMemAddressFree", address_, bytes_);
    if (handle_) try_cuda("cuMemRelease", *handle_);
}

void CardMemory::grant_access(const CudaCard& card) const {
    const CudaCard::Current current(card_);
    const AccessDescription access{{.device = card.device_}};
    cuda("cuMemSetAccess", address_, bytes_, &access, std::size_t{1});
}

Descriptor CardMemory::exported() const {
    const CudaCard::Current current(card_);
    int number = -1;
    cuda("cuMemExportToShareableHandle", &number, handle_.value_or(0), posix_descriptor, no_flags);
    return Descriptor(number);
}

cl::Buffer CardMemory::buffer_in(const cl::Context& context) const {
    // It came with OpenCL 3.0, which a loader need not have.
    constexpr const char* name = "clCreateBufferWithProperties";
    using Create = cl_mem(cl_context, const cl_ulong*, cl_mem_flags, std::size_t, void*, cl_int*);
    auto* const create = reinterpret_cast<Create*>(dlsym(RTLD_DEFAULT, name));
    if (create == nullptr) throw DeviceError(fmt::format("OpenCL's loader has no {}", name));
    constexpr cl_ulong opaque_descriptor = 0x2060;
    Descriptor descriptor = exported();
    const std::array properties{opaque_descriptor, static_cast<cl_ulong>(descriptor.get()), cl_ulong{0}};
    cl_int status = CL_SUCCESS;
    cl::Buffer buffer(create(context(), properties.data(), CL_MEM_READ_WRITE, bytes_, nullptr, &status));
    if (status != CL_SUCCESS) throw explain(cl::Error(status, name));
    descriptor.release();  // OpenCL owns it now
    return buffer;
}

CopyStream::CopyStream(const CudaCard& card) : card_(card) {
    constexpr unsigned non_blocking = 1;
    const CudaCard::Current current(card_);
    cuda("cuStreamCreate", &stream_, non_blocking);
}

CopyStream::~CopyStream() {
    const CudaCard::Current current(card_);
    try_cuda("cuStreamSynchronize", stream_);
    try_cuda("cuStreamDestroy_v2", stream_);
}

void CopyStream::start(const CardMemory& from, const CardMemory& to, Range bytes) const {
    const CudaCard::Current current(card_);
    cuda("cuMemcpyDtoDAsync_v2", to.address_ + bytes.first, from.address_ + bytes.first, bytes.count, stream_);
}

void CopyStream::wait() const {
    const CudaCard::Current current(card_);
    cuda("cuStreamSynchronize", stream_);
}

}  // namespace dapple
