#include "solver/runtime/device_group.hpp"

namespace dapple {
namespace {

Context open_context(const Assignment& own, const Plan& plan, Precision precision) {
    return {own.connection ? own.connection : connect(own.device), plan, own.subdomains, precision};
}

}  // namespace

DeviceGroup::DeviceGroup(const Plan& plan, Precision precision, std::vector<Assignment> all, Transport& contexts)
    : assignments(std::move(all)),
      transport(contexts),
      context(open_context(assignments[transport.rank()], plan, precision)) {
    for (std::size_t rank = 0; rank < assignments.size(); ++rank)
        ranks_.resize(assignments[rank].subdomains.end(), rank);
    for (std::size_t subdomain = 0; subdomain < ranks_.size(); ++subdomain) {
        if (holds(subdomain)) subdomains_.push_back(subdomain);
    }
}

void DeviceGroup::collect(std::size_t subdomain, std::span<std::byte> bytes) {
    if (rank_of(subdomain) == 0) return;
    if (leads()) transport.receive(rank_of(subdomain), bytes);
    if (holds(subdomain)) transport.send(0, bytes);
}

void DeviceGroup::share(BufferId buffer, Range bytes, Range own) {
    if (assignments.size() == 1) return;
    std::vector<std::byte> all(bytes.count);
    context.queue.enqueueReadBuffer(context[buffer], CL_TRUE, bytes.first + own.first, own.count, &all[own.first]);
    transport.merge_everywhere(std::span(all), [](std::byte& merged, std::byte part) { merged |= part; });
    context.queue.enqueueWriteBuffer(context[buffer], CL_TRUE, bytes.first, all.size(), all.data());
}

void DeviceGroup::hand_out(std::size_t subdomain, std::span<std::byte> bytes) {
    if (rank_of(subdomain) == 0) return;
    if (leads()) transport.send(rank_of(subdomain), bytes);
    if (holds(subdomain)) transport.receive(0, bytes);
}

}  // namespace dapple
