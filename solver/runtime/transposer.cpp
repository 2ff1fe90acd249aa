#include "solver/runtime/transposer.hpp"

#include <algorithm>
#include <utility>

namespace dapple {

Transposer::Transposer(DeviceGroup& devices, const Plan& plan, const Problem& problem, Passes& passes,
                       Exchange& exchange)
    : devices_(devices),
      plan_(plan),
      species_(problem.species.size()),
      real_size_(real_bytes(problem.precision)),
      passes_(passes),
      exchange_(exchange),
      state_transpose_(transpose_schedule(plan.decomposition, species_, plan.message_buffers.values)),
      field_transpose_(transpose_schedule(plan.decomposition, 1, plan.message_buffers.values)) {
    for (std::size_t slot = plan.given_fields; slot < plan.stored_fields; ++slot)
        layouts_[{plan.stored, slot}] = SlabLayout::x_lines;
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
        if (const FormulaPass* formulas = formulas_in(plan_.passes[pass]);
            formulas != nullptr && !formulas->fields.empty())
            task.uses = FieldUses{plan_.used_fields(*formulas, uses_of(task).read, span.arguments),
                                  plan_.used_fields(*formulas, uses_of(task).overwritten, span.arguments)};
        std::vector<FieldId> moved;
        std::ranges::remove_copy_if(uses_of(task).read, std::back_inserter(moved), is_in_place);
        for (const FieldId field : moved) transpose(field, field == moved.back() ? &task : nullptr);
        for (const FieldId field : uses_of(task).overwritten) layouts_.at(field) = layout;
        if (const auto* operators = std::get_if<GraphPass>(&plan_.passes[pass])) {
            for (const auto& [mirror, slot] : operators->reflected) {
                const FieldId operand{plan_.work, operators->loaded.at(plan_.graph[mirror].operands[0]).slot};
                flush();
                exchange_.run({reflection_, operand, {plan_.work, slot}, layout});
            }
        }
        waiting_.push_back(task);
    }
}

void Transposer::transpose_to_x_lines() {
    flush();
    for (const auto& [field, layout] : layouts_) {
        if (field.buffer != plan_.work && layout != SlabLayout::x_lines) transpose(field, nullptr);
    }
    published_.reset();
}

const FieldUses& Transposer::uses_of(const Task& task) const {
    const Footprint& footprint = plan_.footprints[task.pass];
    return task.uses ? *task.uses : task.subgraph ? footprint.subgraphs[*task.subgraph] : footprint;
}

// It goes on to the end of a work-group.
void Transposer::launch_up_to(Task& task, std::size_t pairs) {
    const std::size_t granule = built(task).granule();
    const std::size_t end = std::min(divide_up(pairs, granule) * granule, built(task).pair_count());
    if (end <= task.launched) return;
    for (const std::size_t subdomain : devices_.subdomains()) {
        passes_[task.pass].enqueue(task.span,
                                   {.subdomain = subdomain, .layout = task.layout, .subgraph = task.subgraph},
                                   {task.launched, end - task.launched});
    }
    task.launched = end;
    published_.reset();
}

void Transposer::launch_first(std::size_t tasks) {
    for (; tasks > 0; --tasks, waiting_.pop_front())
        launch_up_to(waiting_.front(), built(waiting_.front()).pair_count());
}

bool Transposer::launch_users(FieldId field, bool leaves_slots) {
    const auto uses = [&](const Task& task) {
        return uses_of(task).read.contains(field) || uses_of(task).overwritten.contains(field);
    };
    const auto users =
        static_cast<std::size_t>(waiting_.rend() - std::find_if(waiting_.rbegin(), waiting_.rend(), uses));
    const bool leaves_one = leaves_slots && users > 0 && plan_.footprints[waiting_[users - 1].pass].axis == 2;
    launch_first(users - (leaves_one ? 1 : 0));
    return leaves_one;
}

// Lines along z are numbered slot by slot.
void Transposer::launch_slots(std::size_t slots) {
    launch_up_to(waiting_.front(),
                 divide_up(built(waiting_.front()).pair_count() * slots, plan_.decomposition.subdomains));
}

void Transposer::transpose(FieldId field, Task* reader) {
    linked_ ? transpose_linked(field, reader) : transpose_in_messages(field, reader);
    layouts_.at(field) = transposed(layouts_.at(field));
}

// Other work goes in portions, since the packing of later messages waits behind it.
void Transposer::transpose_in_messages(FieldId field, Task* reader) {
    const MessageSchedule& rounds = field.buffer == plan_.state ? state_transpose_ : field_transpose_;
    const std::size_t slots = plan_.decomposition.subdomains,
                      slot_values = field_size(plan_.decomposition) / slots * width_of(field);
    const auto slots_for = [&](std::size_t round) {
        return round < rounds.size() ? rounds[round].messages.front().values.first / slot_values + 1 : slots;
    };
    const auto next_portion = [&](const Task& task) {
        return task.launched + divide_up(built(task).pair_count(), rounds.size());
    };
    bool goes_by_slots = launch_users(field, true);
    if (goes_by_slots) launch_slots(slots_for(0));
    exchange_.run({rounds, field, field}, [&](std::size_t packed) {
        if (waiting_.empty()) {
            if (reader == nullptr || packed <= MessageBuffers::depth) return;
            const std::size_t arrived = rounds[packed - MessageBuffers::depth - 1].arrived;
            return launch_up_to(*reader, std::min(next_portion(*reader), arrived_pairs(*reader, arrived)));
        }
        Task& next = waiting_.front();
        goes_by_slots ? launch_slots(slots_for(packed)) : launch_up_to(next, next_portion(next));
        if (next.launched < built(next).pair_count()) return;
        waiting_.pop_front();
        goes_by_slots = false;
    });
}

// The first slots leave whole while a pass along z finishes the others. Those go in bands, on which the reader starts.
void Transposer::transpose_linked(FieldId field, Task* reader) {
    constexpr std::size_t most_bands = 8;
    const std::size_t slots = plan_.decomposition.subdomains, places = field_size(plan_.decomposition) / slots;
    const std::size_t place_bytes = width_of(field) * real_size_, slot_bytes = places * place_bytes;
    const std::size_t worthwhile_bands =
        std::clamp<std::size_t>(slots * slot_bytes / plan_.message_buffers.least_band_bytes, 1, most_bands);
    const auto blocks = [&](Range own_slots, Range bytes) {
        return LinkedFields::Blocks{field, layouts_.at(field), slot_bytes, own_slots, bytes};
    };
    const std::size_t early_slots =
        worthwhile_bands == most_bands && plan_.decomposition.grid.dimensions == 3 ? (slots + 1) / 4 : 0;

    const bool goes_by_slots = launch_users(field, early_slots > 0);
    if (goes_by_slots) launch_slots(early_slots);
    const cl::Event early = early_slots > 0 ? linked_->publish() : cl::Event{};
    if (goes_by_slots) launch_first(1);
    const cl::Event late = published_ ? *published_ : linked_->publish();
    if (early_slots > 0) {
        linked_->wait_for(early);
        linked_->fetch(blocks({0, early_slots}, {0, slot_bytes}));
    }
    linked_->wait_for(late);
    const std::size_t bands = reader != nullptr && arrived_pairs(*reader, places) > 0 ? worthwhile_bands : 1;
    for (std::size_t band = 0; band < bands; ++band) {
        const std::size_t first = places * band / bands, end = places * (band + 1) / bands;
        if (end > first)
            linked_->fetch(
                blocks({early_slots, slots - early_slots}, {first * place_bytes, (end - first) * place_bytes}));
        if (band == 0) {
            linked_->copy_within_device(blocks({0, slots}, {0, slot_bytes}));
            flush();
            published_ = linked_->publish();
        } else {
            launch_up_to(*reader, arrived_pairs(*reader, first));
        }
        linked_->wait_for_fetches();
    }
    devices_.transport.barrier();  // the old layout may be written from here on
}

// A slot holds [z][row][column], so lines along x arrive row by row, and those along y plane by plane.
std::size_t Transposer::arrived_pairs(const Task& reader, std::size_t places) const {
    const std::size_t axis = plan_.footprints[reader.pass].axis.value_or(no_axis);
    const std::size_t columns = plan_.decomposition.part_units(0), rows = plan_.decomposition.part_units(1);
    const std::size_t whole_rows = places / (4 * columns), pairs = axis == 0   ? whole_rows
                                                                   : axis == 1 ? whole_rows / rows * columns
                                                                               : 0;
    return round_down(pairs, built(reader).granule());
}

}  // namespace dapple
