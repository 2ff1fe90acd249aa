#pragma once

#include <deque>
#include "solver/runtime/exchange.hpp"
#include "solver/runtime/passes.hpp"

namespace dapple {

/// Launches passes on subdomains that transpose, and brings each field into the layout that a pass needs. A field stays
/// in the layout in which it was last used.
///
/// The latest launches are put off, so that the next transpose has work to run beside: the subgraphs of other fields,
/// and a pass along z slot by slot as its messages leave.
class Transposer {
public:
    /// `passes` are by context.
    Transposer(DeviceGroup& devices, const Plan& plan, std::size_t species, std::deque<Passes>& passes,
               Exchange& exchange);

    void enqueue(PassId pass, const Span& span);
    /// Queues all that has been put off. Nothing else may use the devices before.
    void flush() { launch_first(waiting_.size()); }
    /// The state and the stored fields.
    void transpose_to_x_lines();

private:
    /// A pass, or one of its subgraphs.
    struct Task {
        PassId pass = 0;
        Span span;
        SlabLayout layout = SlabLayout::x_lines;
        std::optional<std::size_t> subgraph;
        std::size_t launched = 0;  ///< Of its pairs.
    };

    [[nodiscard]] const FieldUses& uses_of(const Task& task) const;
    [[nodiscard]] const BuiltPass& built(const Task& task) const { return passes_.front()[task.pass]; }
    void launch_up_to(Task& task, std::size_t pairs);
    void launch_first(std::size_t tasks);
    /// `reader` may start on the lines that have arrived.
    void transpose(FieldId field, Task* reader);
    void start_on_arrived_lines(Task& reader, const MessageSchedule& rounds, std::size_t round);

    DeviceGroup& devices_;
    const Plan& plan_;
    std::size_t species_;
    std::deque<Passes>& passes_;
    Exchange& exchange_;
    MessageSchedule state_transpose_, field_transpose_, reflection_;
    std::map<FieldId, SlabLayout> layouts_;
    std::deque<Task> waiting_;
};

}  // namespace dapple
