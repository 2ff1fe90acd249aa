#pragma once

#include "solver/runtime/card_links.hpp"
#include "solver/runtime/device_group.hpp"

namespace dapple {

/// Fields that other cards can read where they lie, with a buffer for each slab layout. A transpose then copies slots
/// from one to the other, and nothing is packed. Every process makes the same calls.
class LinkedFields {
public:
    /// Replaces the buffers of the state, the stored fields and the work. Null, with nothing changed, unless all cards
    /// have room and all links work.
    static std::unique_ptr<LinkedFields> connect(DeviceGroup& devices, const std::vector<Assignment>& assignments,
                                                 const Plan& plan);
    LinkedFields(DeviceGroup& devices, const Plan& plan, std::shared_ptr<CardLinks> links)
        : devices_(devices), plan_(plan), links_(std::move(links)) {}

    /// The same stretch of some of a field's slots, on its way out of a layout.
    struct Blocks {
        FieldId field;
        SlabLayout from = SlabLayout::x_lines;
        std::size_t slot_bytes = 0;
        Range slots, bytes;
    };

    /// Of all that has been queued.
    [[nodiscard]] std::vector<cl::Event> mark_queues() const;
    /// Until all processes have come that far.
    void wait_for(const std::vector<cl::Event>& marks) const;

    /// Queues the copies that stay on a device.
    void copy_within_devices(const Blocks& blocks) const;
    /// Starts the others, whose sources must be complete.
    void fetch(const Blocks& blocks);
    void wait_for_fetches();

private:
    DeviceGroup& devices_;
    const Plan& plan_;
    std::shared_ptr<CardLinks> links_;
};

}  // namespace dapple
