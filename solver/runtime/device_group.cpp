#include "solver/runtime/device_group.hpp"

#include <algorithm>

namespace dapple {

DeviceGroup::DeviceGroup(const Plan& plan, Precision precision, const std::vector<Assignment>& assignments,
                         Transport& link)
    : transport(link) {
    for (const Assignment& assignment : assignments) {
        ranks_.resize(assignment.subdomains.end(), assignment.rank);
        if (assignment.rank != transport.rank()) continue;
        Context& context =
            contexts.emplace_back(assignment.connection ? assignment.connection : connect(assignment.device), plan,
                                  assignment.subdomains, precision);
        for (std::size_t subdomain = assignment.subdomains.first; subdomain < assignment.subdomains.end(); ++subdomain)
            locals_.push_back({subdomain, context, contexts.size() - 1});
    }
}

const DeviceGroup::Local* DeviceGroup::find(std::size_t subdomain) const {
    const auto found = std::partition_point(locals_.begin(), locals_.end(),
                                            [&](const Local& local) { return local.subdomain < subdomain; });
    return found != locals_.end() && found->subdomain == subdomain ? &*found : nullptr;
}

bool DeviceGroup::share_a_device(std::size_t subdomain, std::size_t other) const {
    const Local *first = find(subdomain), *second = find(other);
    return first != nullptr && second != nullptr && first->context_number == second->context_number;
}

void DeviceGroup::upload(BufferId id, std::span<const double> values) {
    for (Context& context : contexts) context.upload(id, values);
}

void DeviceGroup::collect(std::size_t subdomain, std::span<std::byte> bytes) {
    if (rank_of(subdomain) == 0) return;
    if (leads()) transport.receive(rank_of(subdomain), bytes);
    if (transport.rank() == rank_of(subdomain)) transport.send(0, bytes);
}

void DeviceGroup::hand_out(std::size_t subdomain, std::span<std::byte> bytes) {
    if (rank_of(subdomain) == 0) return;
    if (leads()) transport.send(rank_of(subdomain), bytes);
    if (transport.rank() == rank_of(subdomain)) transport.receive(0, bytes);
}

}  // namespace dapple
