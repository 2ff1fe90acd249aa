#include "solver/opencl/kernel.hpp"

#include <algorithm>

namespace dapple {

Kernel::Kernel(const Context& context, const cl::Program& program, const char* name,
               std::initializer_list<BufferId> leading)
    : context_(context), kernel_(program, name) {
    bind(0, leading);
}

void Kernel::bind(cl_uint first, std::initializer_list<BufferId> buffers) {
    for (const BufferId id : buffers) buffers_.at(first++) = id;
}

void Kernel::launch(Site site, Range items, std::size_t group_size, std::size_t layers) {
    for (cl_uint argument = 0; argument < most_arguments; ++argument) {
        const std::optional<BufferId> id = buffers_.at(argument);
        if (!id) continue;
        const cl::Buffer& buffer = context_.buffer(*id, site.subdomain, site.layout);
        if (buffer() != bound_.at(argument)) kernel_.setArg(argument, buffer);
        bound_.at(argument) = buffer();
    }
    const std::size_t count = divide_up(items.count, group_size) * group_size;
    const std::size_t third =
        1 + 2 * site.subdomain + static_cast<std::size_t>(site.layout);  // see kernels/common/subdomain.cl
    const cl::NDRange offset = context_.is_decomposed   ? cl::NDRange{items.first, site.subgraph.value_or(0), third}
                               : site.members.first > 0 ? cl::NDRange{0, 0, site.members.first}
                                                        : cl::NullRange;
    if (site.subgraph) layers = 1;
    const std::size_t width = std::max(count, layers);  // as PoCL 3.1 counts it
    context_.connection->gate.admit(width > widest_, [&] {
        context_.queue.enqueueNDRangeKernel(kernel_, offset, {count, layers, site.members.count}, {group_size, 1, 1});
    });
    widest_ = std::max(widest_, width);
    // This device can start while the host turns to the next.
    if (context_.is_decomposed) context_.queue.flush();
}

}  // namespace dapple
