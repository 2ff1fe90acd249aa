#include "solver/runtime/transposer.hpp"

#include <algorithm>
#include <utility>

namespace dapple {

Transposer::Transposer(DeviceGroup& devices, const Plan& plan, std::size_t species, std::deque<Passes>& passes,
                       Exchange& exchange)
    : devices_(devices),
      plan_(plan),
      species_(species),
      passes_(passes),
      exchange_(exchange),
      state_transpose_(transpose_schedule(plan.decomposition, species, plan.message_buffers.values)),
      field_transpose_(transpose_schedule(plan.decomposition, 1, plan.message_buffers.values)) {
    for (PassId pass = 0; pass < plan.passes.size(); ++pass) {
        const Footprint& footprint = plan.footprints[pass];
        for (const FieldId field : footprint.read) layouts_[field] = SlabLayout::x_lines;
        for (const FieldId field : footprint.overwritten) layouts_[field] = SlabLayout::x_lines;
        const auto* operators = std::get_if<GraphPass>(&plan.passes[pass]);
        if (operators != nullptr && !operators->reflected.empty() && reflection_.empty())
            reflection_ = reflection_schedule(plan.decomposition, plan.message_buffers.values);
    }
}

void Transposer::enqueue(PassId pass, const Span& span) {
    const Footprint& footprint = plan_.footprints[pass];
    const SlabLayout layout = footprint.layout.value_or(layouts_.at({plan_.state}));
    const auto is_in_place = [&](FieldId field) { return layouts_.at(field) == layout; };
    if (std::ranges::all_of(footprint.read, is_in_place)) flush();
    for (std::size_t part = 0; part < std::max<std::size_t>(1, footprint.subgraphs.size()); ++part) {
        Task task{pass, span, layout, footprint.subgraphs.empty() ? std::nullopt : std::optional(part)};
        std::vector<FieldId> moved;
        std::ranges::remove_copy_if(uses_of(task).read, std::back_inserter(moved), is_in_place);
        for (const FieldId field : moved) {
            transpose(field, field == moved.back() ? &task : nullptr);
            layouts_.at(field) = layout;
        }
        for (const FieldId field : uses_of(task).overwritten) layouts_.at(field) = layout;
        if (const auto* operators = std::get_if<GraphPass>(&plan_.passes[pass])) {
            for (const auto& [mirror, slot] : operators->reflected) {
                const FieldId operand{plan_.work, operators->loaded.at(plan_.graph[mirror].operands[0]).slot};
                flush();
                exchange_.run({reflection_, operand, {plan_.work, slot}, layout});
            }
        }
        if (!passes_.empty()) waiting_.push_back(task);
    }
}

void Transposer::transpose_to_x_lines() {
    flush();
    for (auto& [field, layout] : layouts_) {
        if (field.buffer != plan_.work && std::exchange(layout, SlabLayout::x_lines) != SlabLayout::x_lines)
            transpose(field, nullptr);
    }
}

const FieldUses& Transposer::uses_of(const Task& task) const {
    const Footprint& footprint = plan_.footprints[task.pass];
    return task.subgraph ? footprint.subgraphs[*task.subgraph] : footprint;
}

// It goes on to the end of a work-group.
void Transposer::launch_up_to(Task& task, std::size_t pairs) {
    const std::size_t granule = built(task).granule();
    const std::size_t end = std::min(divide_up(pairs, granule) * granule, built(task).pair_count());
    if (end <= task.launched) return;
    for (const DeviceGroup::Local& local : devices_.locals()) {
        passes_[local.context_number][task.pass].enqueue(
            task.span, {.subdomain = local.subdomain, .layout = task.layout, .subgraph = task.subgraph},
            {task.launched, end - task.launched});
    }
    task.launched = end;
}

void Transposer::launch_first(std::size_t tasks) {
    for (; tasks > 0; --tasks, waiting_.pop_front())
        launch_up_to(waiting_.front(), built(waiting_.front()).pair_count());
}

void Transposer::transpose(FieldId field, Task* reader) {
    const bool is_state = field.buffer == plan_.state;
    const MessageSchedule& rounds = is_state ? state_transpose_ : field_transpose_;
    const std::size_t slots = plan_.decomposition.subdomains,
                      slot_values = field_size(plan_.decomposition) / slots * (is_state ? species_ : 1);
    const auto touches = [&](const Task& task) {
        return uses_of(task).read.contains(field) || uses_of(task).overwritten.contains(field);
    };
    const auto before =
        static_cast<std::size_t>(waiting_.rend() - std::find_if(waiting_.rbegin(), waiting_.rend(), touches));
    // Lines along z are numbered slot by slot.
    bool goes_by_slots = before > 0 && plan_.footprints[waiting_[before - 1].pass].axis == 2;
    launch_first(before - (goes_by_slots ? 1 : 0));
    const auto prepare_slot = [&](std::size_t round) {
        const std::size_t slot =
            round < rounds.size() ? rounds[round].messages.front().values.first / slot_values : slots;
        launch_up_to(waiting_.front(), divide_up(built(waiting_.front()).pair_count() * (slot + 1), slots));
    };
    if (goes_by_slots) prepare_slot(0);
    exchange_.run({rounds, field, field}, [&](std::size_t packed) {
        if (waiting_.empty()) {
            if (reader != nullptr && packed > MessageBuffers::depth && !passes_.empty())
                start_on_arrived_lines(*reader, rounds, packed - MessageBuffers::depth - 1);
            return;
        }
        Task& next = waiting_.front();
        // In portions, since the packing of later messages waits behind these lines.
        const std::size_t pairs = built(next).pair_count();
        goes_by_slots ? prepare_slot(packed) : launch_up_to(next, next.launched + divide_up(pairs, rounds.size()));
        if (next.launched < pairs) return;
        waiting_.pop_front();
        goes_by_slots = false;
    });
}

// A slot holds [z][row][column], so lines along x arrive row by row, and those along y plane by plane.
void Transposer::start_on_arrived_lines(Task& reader, const MessageSchedule& rounds, std::size_t round) {
    const std::size_t axis = plan_.footprints[reader.pass].axis.value_or(no_axis);
    if (axis > 1) return;
    const std::size_t columns = plan_.decomposition.part_units(0), rows = plan_.decomposition.part_units(1);
    const std::size_t whole_rows = rounds[round].arrived / (4 * columns), granule = built(reader).granule();
    const std::size_t arrived = axis == 0 ? whole_rows : whole_rows / rows * columns;
    launch_up_to(reader, std::min(reader.launched + divide_up(built(reader).pair_count(), rounds.size()),
                                  arrived - arrived % granule));
}

}  // namespace dapple
