#include "solver/runtime/link_ends.hpp"

#include <numeric>

namespace dapple {

LinkEnds place_link_ends(const DeviceGroup& devices, const std::vector<Assignment>& assignments, const Plan& plan,
                         const LinkBuffers& buffers) {
    // CUDA's context takes about half a GiB of a card.
    constexpr std::size_t room_for_cuda = std::size_t{1} << 30;
    const std::size_t bytes = 2 * std::reduce(buffers.bytes.begin(), buffers.bytes.end());
    LinkEnds placed;
    for (std::size_t context = 0; context < assignments.size(); ++context) {
        const auto& [rank, device, subdomains, connection] = assignments[context];
        const std::size_t needed = plan.device_bytes(subdomains.count) + subdomains.count * bytes +
                                   std::min(room_for_cuda, device.limits.memory_bytes / 8);
        const bool could = assignments.size() > 1 && device.limits.imports_cuda_memory,
                   fits = needed <= device.limits.memory_bytes;
        const DeviceGroup::Local* local = devices.find(subdomains.first);
        placed.lacks_memory = placed.lacks_memory || (could && !fits);
        placed.ends.resize(
            subdomains.end(),
            {rank, context, local != nullptr && could && fits ? local->context.connection.get() : nullptr});
    }
    return placed;
}

std::shared_ptr<CardLinks> open_links(const DeviceGroup& devices, const std::vector<DirectLinks::End>& ends,
                                      const LinkBuffers& buffers) {
    if (devices.transport.carries_values()) return std::make_shared<DirectLinks>(ends, buffers, devices.transport);
    return devices.transport.modelled_links(*devices.contexts.front().connection, buffers);
}

}  // namespace dapple
