#pragma once

#include "solver/opencl/context.hpp"
#include "solver/plan/decomposition/decomposition.hpp"

namespace dapple {

/// The subdomain that a launch works on, and how it lies.
struct Site {
    std::size_t subdomain = 0;
    SlabLayout layout = SlabLayout::x_lines;
    Range members{0, 1};                    ///< Of a batch, which has one subdomain.
    std::optional<std::size_t> subgraph{};  ///< The only one to launch, among several subdomains.
};

inline cl_uint4 as_vector(const Index3& index, std::size_t last = 0) {
    return {{static_cast<cl_uint>(index[0]), static_cast<cl_uint>(index[1]), static_cast<cl_uint>(index[2]),
             static_cast<cl_uint>(last)}};
}

/// A kernel that can be launched on any subdomain of its context.
class Kernel {
public:
    Kernel(const Context& context, const cl::Program& program, const char* name,
           std::initializer_list<BufferId> leading);

    /// Sets the arguments from `first` on to buffers of whichever subdomain is launched.
    void bind(cl_uint first, std::initializer_list<BufferId> buffers);

    template <class... Values>
    void set(cl_uint first, const Values&... values) {
        (kernel_.setArg(first++, values), ...);
    }
    void set_bytes(cl_uint argument, std::span<const std::byte> bytes) {
        kernel_.setArg(argument, bytes.size(), bytes.data());
    }

    /// At least these work-items in each layer, for a kernel that checks its own bound.
    void launch(Site site, Range items, std::size_t group_size = pointwise_group, std::size_t layers = 1);

private:
    static constexpr std::size_t most_arguments = 12;

    const Context& context_;
    cl::Kernel kernel_;
    std::array<std::optional<BufferId>, most_arguments> buffers_;
    std::array<cl_mem, most_arguments> bound_{};
    std::size_t widest_ = 0;
};

}  // namespace dapple
