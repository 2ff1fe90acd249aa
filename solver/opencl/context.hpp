#pragma once

#include <memory>
#include <span>

#include "solver/opencl/connection.hpp"
#include "solver/plan/plan.hpp"

namespace dapple {

/// A plan's buffers for some of its subdomains on one device, all allocated and touched.
class Context {
public:
    Context(std::shared_ptr<Connection> shared, const Plan& plan, Range own_subdomains, Precision precision);
    ~Context();
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    [[nodiscard]] const cl::Program& build(const std::string& source) const { return connection->build(source); }

    [[nodiscard]] const cl::Buffer& buffer(BufferId id, std::size_t subdomain,
                                           SlabLayout layout = SlabLayout::x_lines) const;
    /// Replaces a subdomain's buffer by one for each layout, and clears those.
    void replace(BufferId id, std::size_t subdomain, const cl::Buffer& in_x_lines, const cl::Buffer& in_y_lines);
    /// One that the subdomains share.
    [[nodiscard]] const cl::Buffer& operator[](BufferId id) const { return buffer(id, subdomains.first); }

    /// The allocation of which all pooled buffers are parts, and where one starts in it, in bytes.
    [[nodiscard]] const cl::Buffer& pool() const { return pool_; }
    [[nodiscard]] std::size_t pool_offset(BufferId id) const { return in_set(id).pool_offset; }

    // For a batch, with one subdomain. These move buffers into a larger allocation, with their contents.
    void move_pool(const Plan& plan, const cl::Buffer& target, std::size_t offset);
    /// `set_bytes` lie between its sets of coefficients.
    void move_buffer(BufferId id, const cl::Buffer& target, std::size_t offset, std::size_t set_bytes);

    /// Rounds to the working precision, and returns when the values have left the host.
    void upload(const cl::Buffer& target, std::span<const double> values, std::size_t first = 0);
    void upload(BufferId id, std::span<const double> values) { upload((*this)[id], values); }

    std::size_t coefficient_set = 0;  ///< Whose buffers the methods give, where each set has its own.

    const std::shared_ptr<Connection> connection;
    const cl::Device& device;
    const cl::Context& context;
    const cl::CommandQueue& queue;
    const Precision precision;
    const Range subdomains;
    const bool is_decomposed;

private:
    struct Allocation {
        std::size_t pool_offset = 0;
        std::vector<cl::Buffer> buffers;     ///< By subdomain, if each has its own.
        std::vector<cl::Buffer> in_y_lines;  ///< Empty where one buffer serves both layouts.
    };

    [[nodiscard]] const Allocation& in_set(BufferId id) const {
        return allocations_[id][allocations_[id].size() == 1 ? 0 : coefficient_set];
    }

    cl::Buffer pool_;
    std::vector<cl::Buffer> vacated_;  ///< Kept, since a kernel knows its arguments by their addresses.
    std::vector<std::vector<Allocation>> allocations_;  ///< [id][set]
    std::vector<std::byte> rounded_;
};

}  // namespace dapple
