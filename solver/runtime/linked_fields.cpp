#include "solver/runtime/linked_fields.hpp"

#include <algorithm>
#include "solver/runtime/link_ends.hpp"

namespace dapple {
namespace {

std::array<BufferId, 3> linked_buffers(const Plan& plan) { return {plan.state, plan.stored, plan.work}; }

Range bytes_in(const LinkedFields::Blocks& blocks, std::size_t slot, std::size_t slots) {
    return {(blocks.field.slot * slots + slot) * blocks.slot_bytes + blocks.bytes.first, blocks.bytes.count};
}

}  // namespace

std::unique_ptr<LinkedFields> LinkedFields::connect(DeviceGroup& devices, const std::vector<Assignment>& assignments,
                                                    const Plan& plan) {
    LinkBuffers buffers{.bytes = {}, .go_both_ways = true};
    for (const BufferId id : linked_buffers(plan)) buffers.bytes.push_back(plan.buffers[id].bytes);
    const LinkEnds placed = place_link_ends(devices, assignments, plan, buffers);
    if (placed.lacks_memory) return nullptr;
    std::shared_ptr<CardLinks> links = open_links(devices, placed.ends, buffers);
    if (links->report().direct < links->report().links) return nullptr;
    for (const DeviceGroup::Local& local : devices.locals()) {
        for (std::size_t number = 0; const BufferId id : linked_buffers(plan)) {
            local.context.replace(id, local.subdomain, links->buffer(local.subdomain, number),
                                  links->buffer(local.subdomain, number + 1));
            number += 2;
        }
    }
    return std::make_unique<LinkedFields>(devices, plan, std::move(links));
}

std::vector<cl::Event> LinkedFields::mark_queues() const {
    std::vector<cl::Event> marks;
    for (const Context& context : devices_.contexts) marks.push_back(mark(context.queue));
    return marks;
}

void LinkedFields::wait_for(const std::vector<cl::Event>& marks) const {
    for (const cl::Event& own : marks) own.wait();
    devices_.transport.barrier();
}

void LinkedFields::copy_within_devices(const Blocks& blocks) const {
    for (const DeviceGroup::Local& local : devices_.locals()) {
        for (std::size_t slot = blocks.slots.first; slot < blocks.slots.end(); ++slot) {
            const std::size_t sender = plan_.decomposition.partner(local.subdomain, slot);
            if (!devices_.share_a_device(sender, local.subdomain)) continue;
            const Range bytes = bytes_in(blocks, slot, plan_.decomposition.subdomains);
            local.context.queue.enqueueCopyBuffer(
                local.context.buffer(blocks.field.buffer, sender, blocks.from),
                local.context.buffer(blocks.field.buffer, local.subdomain, transposed(blocks.from)), bytes.first,
                bytes.first, bytes.count);
        }
        local.context.queue.flush();
    }
}

void LinkedFields::fetch(const Blocks& blocks) {
    const std::array buffers = linked_buffers(plan_);
    const auto number = static_cast<std::size_t>(std::ranges::find(buffers, blocks.field.buffer) - buffers.begin());
    for (std::size_t slot = blocks.slots.first; slot < blocks.slots.end(); ++slot) {
        for (const DeviceGroup::Local& local : devices_.locals()) {
            const std::size_t sender = plan_.decomposition.partner(local.subdomain, slot);
            if (devices_.share_a_device(sender, local.subdomain)) continue;
            links_->start_copy(sender, local.subdomain, 2 * number + (blocks.from == SlabLayout::y_lines ? 1 : 0),
                               bytes_in(blocks, slot, plan_.decomposition.subdomains), slot % CardLinks::channels);
        }
    }
}

void LinkedFields::wait_for_fetches() {
    for (const DeviceGroup::Local& local : devices_.locals()) {
        for (std::size_t channel = 0; channel < CardLinks::channels; ++channel) links_->wait(local.subdomain, channel);
    }
}

}  // namespace dapple
