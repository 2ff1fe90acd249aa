#pragma once

#include <memory>
#include <span>

#include "solver/device/connection.hpp"
#include "solver/plan/plan.hpp"

namespace dapple {

/// A plan's buffers for some of its shards on one device, all allocated and touched.
class Context {
public:
    Context(std::shared_ptr<Connection> shared, const Plan& plan, Range own_shards, Precision precision);
    ~Context();
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    [[nodiscard]] const cl::Program& build(const std::string& source) const { return connection->build(source); }

    [[nodiscard]] const cl::Buffer& buffer(BufferId id, std::size_t shard) const;
    /// One that the shards share.
    [[nodiscard]] const cl::Buffer& operator[](BufferId id) const { return buffers_[id].front(); }

    /// The allocation of which all pooled buffers are parts, and where one starts in it, in bytes.
    [[nodiscard]] const cl::Buffer& pool() const { return pool_; }
    [[nodiscard]] std::size_t pool_offset(BufferId id) const { return pool_offsets_[id]; }

    /// Rounds to the working precision, and returns when the values have left the host.
    void upload(const cl::Buffer& target, std::span<const double> values, std::size_t first = 0);
    void upload(BufferId id, std::span<const double> values) { upload((*this)[id], values); }

    const std::shared_ptr<Connection> connection;
    const cl::Device& device;
    const cl::Context& context;
    const cl::CommandQueue& queue;
    const Precision precision;
    const Range shards;
    const bool is_sharded;

private:
    cl::Buffer pool_;
    std::vector<std::size_t> pool_offsets_;
    std::vector<std::vector<cl::Buffer>> buffers_;  ///< [id][shard, if it has its own]
    std::vector<std::byte> rounded_;
};

}  // namespace dapple
