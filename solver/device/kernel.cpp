#include "solver/device/kernel.hpp"

#include <algorithm>

namespace dapple {

Kernel::Kernel(const Context& context, const cl::Program& program, const char* name,
               std::initializer_list<BufferId> leading)
    : context_(context), kernel_(program, name), bound_shard_(context.shards.first) {
    bind(0, leading);
}

void Kernel::bind(cl_uint first, std::initializer_list<BufferId> buffers) {
    for (const BufferId id : buffers) {
        buffers_.at(first) = id;
        kernel_.setArg(first++, context_.buffer(id, bound_shard_));
    }
}

void Kernel::launch(Site site, Range items, std::size_t group_size, std::size_t layers) {
    for (cl_uint argument = 0; site.shard != bound_shard_ && argument < most_arguments; ++argument) {
        if (const auto id = buffers_.at(argument)) kernel_.setArg(argument, context_.buffer(*id, site.shard));
    }
    bound_shard_ = site.shard;
    const std::size_t count = divide_up(items.count, group_size) * group_size;
    const std::size_t third = 1 + 2 * site.shard + static_cast<std::size_t>(site.side);  // see kernels/shard.cl
    const cl::NDRange offset = context_.is_sharded ? cl::NDRange{items.first, 0, third} : cl::NullRange;
    const std::size_t width = std::max(count, layers);  // as PoCL 3.1 counts it
    context_.connection->gate.admit(width > widest_, [&] {
        context_.queue.enqueueNDRangeKernel(kernel_, offset, {count, layers, site.members}, {group_size, 1, 1});
    });
    widest_ = std::max(widest_, width);
    // This device can start while the host turns to the next.
    if (context_.is_sharded) context_.queue.flush();
}

}  // namespace dapple
