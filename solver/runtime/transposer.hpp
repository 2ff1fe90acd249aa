#pragma once

#include <deque>
#include "solver/runtime/exchange.hpp"
#include "solver/runtime/links/linked_fields.hpp"
#include "solver/runtime/passes.hpp"

namespace dapple {

/// Launches passes on subdomains that transpose, and brings each field into the layout that a pass needs. A field stays
/// in the layout in which it was last used.
///
/// The latest launches are put off, so that the next transpose has work to run beside: the subgraphs of other fields,
/// and a pass along z slot by slot as its messages leave.
class Transposer {
public:
    Transposer(DeviceGroup& devices, const Plan& plan, const Problem& problem, Passes& passes, Exchange& exchange);

    /// Where every message could go directly, before any field has values. Returns whether it could.
    bool link_fields() {
        linked_ = LinkedFields::connect(devices_, plan_);
        return linked_ != nullptr;
    }

    void enqueue(PassId pass, const Span& span);
    /// Queues all that has been put off. Nothing else may use the devices before.
    void flush() {
        launch_first(waiting_.size());
        published_.reset();
    }
    /// The state and the stored fields.
    void transpose_to_x_lines();

private:
    /// A pass, or one of its subgraphs.
    struct Task {
        PassId pass = 0;
        Span span;
        SlabLayout layout = SlabLayout::x_lines;
        std::optional<std::size_t> subgraph;
        std::size_t launched = 0;         ///< Of its pairs.
        std::optional<FieldUses> uses{};  ///< Where the launch names other fields than the footprint.
    };

    [[nodiscard]] const FieldUses& uses_of(const Task& task) const;
    [[nodiscard]] const BuiltPass& built(const Task& task) const { return passes_[task.pass]; }
    void launch_up_to(Task& task, std::size_t pairs);
    void launch_first(std::size_t tasks);
    /// Queues the tasks that use a field, but for a last one along z if `leaves_slots`. Returns whether it left one.
    bool launch_users(FieldId field, bool leaves_slots);
    void launch_slots(std::size_t slots);
    /// `reader` may start on the lines that have arrived.
    void transpose(FieldId field, Task* reader);
    void transpose_in_messages(FieldId field, Task* reader);
    void transpose_linked(FieldId field, Task* reader);
    /// The pairs that are whole once so many places of each slot have arrived.
    [[nodiscard]] std::size_t arrived_pairs(const Task& reader, std::size_t places) const;
    [[nodiscard]] std::size_t width_of(FieldId field) const { return field.buffer == plan_.state ? species_ : 1; }

    DeviceGroup& devices_;
    const Plan& plan_;
    std::size_t species_, real_size_;
    Passes& passes_;
    Exchange& exchange_;
    std::unique_ptr<LinkedFields> linked_;
    MessageSchedule state_transpose_, field_transpose_, reflection_;
    std::map<FieldId, SlabLayout> layouts_;
    std::deque<Task> waiting_;
    std::optional<cl::Event> published_;  ///< Of all that is queued, made ahead so that it is complete sooner.
};

}  // namespace dapple
