#include "solver/opencl/kernel.hpp"

#include <algorithm>

namespace dapple {

Kernel::Kernel(const Context& context, const cl::Program& program, const char* name,
               std::initializer_list<BufferId> leading)
    : context_(context),
      kernel_(program, name),
      bound_subdomain_(context.subdomains.first),
      bound_set_(context.coefficient_set) {
    bind(0, leading);
}

void Kernel::bind(cl_uint first, std::initializer_list<BufferId> buffers) {
    for (const BufferId id : buffers) {
        buffers_.at(first) = id;
        kernel_.setArg(first++, context_.buffer(id, bound_subdomain_));
    }
}

void Kernel::launch(Site site, Range items, std::size_t group_size, std::size_t layers) {
    const bool has_moved = site.subdomain != bound_subdomain_ || context_.coefficient_set != bound_set_;
    for (cl_uint argument = 0; has_moved && argument < most_arguments; ++argument) {
        if (const auto id = buffers_.at(argument)) kernel_.setArg(argument, context_.buffer(*id, site.subdomain));
    }
    bound_subdomain_ = site.subdomain;
    bound_set_ = context_.coefficient_set;
    const std::size_t count = divide_up(items.count, group_size) * group_size;
    const std::size_t third =
        1 + 2 * site.subdomain + static_cast<std::size_t>(site.layout);  // see kernels/common/subdomain.cl
    const cl::NDRange offset =
        context_.is_decomposed ? cl::NDRange{items.first, site.subgraph.value_or(0), third} : cl::NullRange;
    if (site.subgraph) layers = 1;
    const std::size_t width = std::max(count, layers);  // as PoCL 3.1 counts it
    context_.connection->gate.admit(width > widest_, [&] {
        context_.queue.enqueueNDRangeKernel(kernel_, offset, {count, layers, site.members}, {group_size, 1, 1});
    });
    widest_ = std::max(widest_, width);
    // This device can start while the host turns to the next.
    if (context_.is_decomposed) context_.queue.flush();
}

}  // namespace dapple
