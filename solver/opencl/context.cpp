#include "solver/opencl/context.hpp"

#include <fmt/format.h>

#include <utility>

#include "solver/support/text.hpp"

namespace dapple {

Context::Context(std::shared_ptr<Connection> shared, const Plan& plan, Range own_subdomains,
                 Precision working_precision)
    : connection(std::move(shared)),
      device(connection->device),
      context(connection->context),
      queue(connection->queue),
      precision(working_precision),
      subdomains(own_subdomains),
      is_decomposed(plan.decomposition.subdomains > 1) {
    try {
        // Their contexts may hold up to a quarter of the memory.
        if (2 * plan.device_bytes(subdomains.count) > device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>() &&
            connection->builders)
            connection->builders->wait();
        // Drivers promise memory at creation and find it at first use, so use it now.
        const auto allocate = [&](std::size_t bytes) {
            cl::Buffer buffer(context, CL_MEM_READ_WRITE, bytes);
            queue.enqueueFillBuffer(buffer, cl_uint4{}, 0, bytes);
            return buffer;
        };
        std::size_t pool_bytes = 0;
        for (const Buffer& buffer : plan.buffers) {
            for (Allocation& allocation :
                 allocations_.emplace_back(buffer.is_per_step_size ? plan.coefficient_sets : 1)) {
                allocation.pool_offset = pool_bytes;
                if (buffer.is_pooled) pool_bytes += buffer.room();
            }
        }
        pool_ = allocate(pool_bytes);
        for (BufferId id = 0; id < plan.buffers.size(); ++id) {
            const Buffer& buffer = plan.buffers[id];
            for (auto& [offset, copies, in_y_lines] : allocations_[id]) {
                const cl_buffer_region region{offset, buffer.bytes};
                if (buffer.is_pooled)
                    copies.push_back(pool_.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region));
                while (copies.size() < (buffer.is_per_subdomain ? subdomains.count : 1))
                    copies.push_back(allocate(buffer.bytes));
            }
        }
        queue.finish();
    } catch (const cl::Error& error) {
        clFinish(queue());
        const auto capacity = static_cast<double>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
        throw DeviceError(fmt::format("could not get {} ({} bytes) of the device's {}: {}",
                                      format_bytes(static_cast<double>(plan.device_bytes(subdomains.count))),
                                      plan.device_bytes(subdomains.count), format_bytes(capacity),
                                      explain(error).what()));
    }
}

// After an error, work may still be queued; it must not outlive what it uses.
Context::~Context() { clFinish(queue()); }

const cl::Buffer& Context::buffer(BufferId id, std::size_t subdomain, SlabLayout layout) const {
    const Allocation& allocation = in_set(id);
    const std::vector<cl::Buffer>& copies =
        layout == SlabLayout::y_lines && !allocation.in_y_lines.empty() ? allocation.in_y_lines : allocation.buffers;
    return copies[copies.size() == 1 ? 0 : subdomain - subdomains.first];
}

void Context::replace(BufferId id, std::size_t subdomain, const cl::Buffer& in_x_lines, const cl::Buffer& in_y_lines) {
    Allocation& allocation = allocations_[id].front();
    allocation.in_y_lines.resize(subdomains.count);
    allocation.buffers[subdomain - subdomains.first] = cl::Buffer(in_x_lines);
    allocation.in_y_lines[subdomain - subdomains.first] = cl::Buffer(in_y_lines);
    for (const cl::Buffer& buffer : {in_x_lines, in_y_lines})
        queue.enqueueFillBuffer(buffer, cl_uint4{}, 0, buffer.getInfo<CL_MEM_SIZE>());
    queue.finish();
}

void Context::move_pool(const Plan& plan, const cl::Buffer& target, std::size_t offset) {
    queue.enqueueCopyBuffer(pool_, target, 0, offset, pool_.getInfo<CL_MEM_SIZE>());
    vacated_.push_back(std::exchange(pool_, target));
    for (BufferId id = 0; id < plan.buffers.size(); ++id) {
        if (!plan.buffers[id].is_pooled) continue;
        for (Allocation& allocation : allocations_[id]) {
            const cl_buffer_region region{allocation.pool_offset += offset, plan.buffers[id].bytes};
            vacated_.push_back(
                std::exchange(allocation.buffers[0],
                              pool_.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region)));
        }
    }
}

void Context::move_buffer(BufferId id, const cl::Buffer& target, std::size_t offset, std::size_t set_bytes) {
    for (Allocation& allocation : allocations_[id]) {
        cl::Buffer& own = allocation.buffers[0];
        const cl_buffer_region region{std::exchange(offset, offset + set_bytes), own.getInfo<CL_MEM_SIZE>()};
        queue.enqueueCopyBuffer(own, target, 0, region.origin, region.size);
        vacated_.push_back(std::exchange(
            own, cl::Buffer(target).createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region)));
    }
}

void Context::upload(const cl::Buffer& target, std::span<const double> values, std::size_t first) {
    if (values.empty()) return;
    if (precision == Precision::float64) {
        queue.enqueueWriteBuffer(target, CL_TRUE, first * sizeof(double), values.size_bytes(), values.data());
        return;
    }
    rounded_.resize(values.size() * sizeof(float));
    for (std::size_t i = 0; i < values.size(); ++i) store_real(rounded_, precision, i, values[i]);
    queue.enqueueWriteBuffer(target, CL_TRUE, first * sizeof(float), rounded_.size(), rounded_.data());
}

}  // namespace dapple
