#pragma once

#include <optional>
#include "solver/model/grid.hpp"
#include "solver/opencl/opencl.hpp"
#include "solver/support/descriptors.hpp"

// The little of CUDA's driver that copies between cards. It is loaded at run time, and no header of it is needed.
namespace dapple {

/// Whether the device's OpenCL can take memory from CUDA's driver, and says which card it is.
bool imports_cuda_memory(const cl::Device& device);

/// The card of an OpenCL device, found by its UUID. The first one loads the driver. All here throws DeviceError.
class CudaCard {
public:
    explicit CudaCard(const cl::Device& device);
    ~CudaCard();
    CudaCard(const CudaCard&) = delete;
    CudaCard& operator=(const CudaCard&) = delete;

private:
    friend class CardMemory;
    friend class CopyStream;
    class Current;

    int device_ = -1;
    void* context_ = nullptr;
};

/// Memory on a card, which OpenCL contexts, other cards and other processes can share.
class CardMemory {
public:
    CardMemory(const CudaCard& card, std::size_t bytes);
    /// That of another process, as `reader` sees it.
    CardMemory(const CudaCard& reader, std::size_t bytes, const Descriptor& exported);
    ~CardMemory();
    CardMemory(const CardMemory&) = delete;
    CardMemory& operator=(const CardMemory&) = delete;

    [[nodiscard]] Descriptor exported() const;
    [[nodiscard]] cl::Buffer buffer_in(const cl::Context& context) const;
    void grant_access(const CudaCard& card) const;

private:
    friend class CopyStream;
    /// Takes nothing yet, so that the destructor runs if a constructor fails later.
    CardMemory(std::size_t bytes, const CudaCard& card);
    void map();

    const CudaCard& card_;
    std::size_t bytes_;
    std::optional<std::uint64_t> handle_;
    std::uint64_t address_ = 0;
    bool is_mapped_ = false;
};

/// Copies that a card makes beside its kernels.
class CopyStream {
public:
    explicit CopyStream(const CudaCard& card);
    /// Waits for the copies.
    ~CopyStream();
    CopyStream(const CopyStream&) = delete;
    CopyStream& operator=(const CopyStream&) = delete;

    void start(const CardMemory& from, const CardMemory& to, Range bytes) const;
    void wait() const;

private:
    const CudaCard& card_;
    void* stream_ = nullptr;
};

}  // namespace dapple
