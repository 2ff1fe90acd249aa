#include "solver/device/launcher.hpp"

#include <algorithm>
#include <utility>

#include "solver/device/pass_check.hpp"
#include "solver/plan/layout.hpp"

namespace dapple {
namespace {

template <class Work>
class FillerOf final : public Exchange::Filler {
public:
    explicit FillerOf(Work work) : work_(std::move(work)) {}
    void after_packing(std::size_t count) override { work_(count); }

private:
    Work work_;
};

std::size_t round_down(std::size_t count, std::size_t granule) { return count - count % granule; }

}  // namespace

Launcher::Launcher(Fleet& fleet, const Problem& problem, const Plan& plan)
    : fleet_(fleet), problem_(problem), plan_(plan) {
    for (Context& context : fleet.contexts) passes_.emplace_back(context, problem, plan);
    if (plan.cut.shards == 1) return;
    exchange_.emplace(fleet, problem, plan);
    const std::size_t most = plan.mailboxes.values;
    if (plan.cut.has_halos()) {
        halos_ = halo_timetable(plan.cut, problem.species.size(), most);
        crossing_ = plan.cycle[0].back().pass;
    } else {
        state_turn_ = turn_timetable(plan.cut, problem.species.size(), most);
        field_turn_ = turn_timetable(plan.cut, 1, most);
    }
    for (PassId pass = 0; pass < plan.passes.size(); ++pass) {
        const Footprint& footprint = plan.footprints[pass];
        for (const FieldId field : footprint.read) sides_[field] = Side::home;
        for (const FieldId field : footprint.overwritten) sides_[field] = Side::home;
        const auto* flow = std::get_if<FlowPass>(&plan.passes[pass]);
        if (flow != nullptr && !flow->reflected.empty() && reflection_.empty())
            reflection_ = reflection_timetable(plan.cut, most);
    }
}

void Launcher::check(const std::vector<PassId>& passes) {
    for (std::size_t number = 0; number < passes_.size(); ++number) {
        for (const PassId pass : passes) check_pass(fleet_.contexts[number], problem_, plan_, passes_[number], pass);
    }
}

void Launcher::warm_up() {
    std::vector<PassId> passes;
    for (PassId pass = 0; pass < plan_.passes.size(); ++pass) {
        if (std::ranges::count(plan_.initial.passes, pass) == 0) passes.push_back(pass);
    }
    for (const PassId pass : passes) enqueue(pass, {});
    bring_home();
    check(passes);
    if (plan_.cut.has_halos() && fleet_.transport.carries_values())
        check_halos(fleet_.contexts, problem_, plan_, [&] { exchange_->run({halos_, {plan_.state}, {plan_.state}}); });
    for (const Context& context : fleet_.contexts) context.queue.finish();
}

void Launcher::launch(PassId pass, const Span& span, const Fleet::Member& member, Side side, Range pairs) {
    if (pairs.count > 0) passes_[member.context_number][pass].enqueue(span, {member.shard, side}, pairs);
}

void Launcher::launch_everywhere(PassId pass, const Span& span, Side side, std::size_t first_pair) {
    for (const Fleet::Member& member : fleet_.members()) {
        launch(pass, span, member, side, {first_pair, passes_[member.context_number][pass].pair_count() - first_pair});
    }
}

Exchange::Move Launcher::turn(FieldId field) const {
    return {field.buffer == plan_.state ? state_turn_ : field_turn_, field, field};
}

void Launcher::enqueue(PassId pass, const Span& span) {
    if (!plan_.cut.transposes()) return launch_everywhere(pass, span, Side::home, std::exchange(crossed_pairs_, 0));
    const Footprint& footprint = plan_.footprints[pass];
    const Side side = footprint.side.value_or(sides_.at({plan_.state}));
    std::optional<FieldId> last;
    for (const FieldId field : footprint.read) {
        if (std::exchange(sides_.at(field), side) == side) continue;
        if (last) exchange_->run(turn(*last));
        last = field;
    }
    const std::size_t launched = last ? turn_and_start(*last, pass, span, side) : 0;
    if (const auto* flow = std::get_if<FlowPass>(&plan_.passes[pass])) {
        for (const auto& [mirror, slot] : flow->reflected) {
            const FieldId operand{plan_.work, flow->loaded.at(plan_.graph[mirror].operands[0]).slot};
            exchange_->run({reflection_, operand, {plan_.work, slot}, side});
        }
    }
    launch_everywhere(pass, span, side, launched);
    for (const FieldId field : footprint.overwritten) sides_.at(field) = side;
}

// A slot holds [z][row][column], so lines along x arrive row by row, and those along y plane by plane.
std::size_t Launcher::turn_and_start(FieldId field, PassId pass, const Span& span, Side side) {
    const Exchange::Move move = turn(field);
    const std::size_t axis = plan_.footprints[pass].axis.value_or(no_axis);
    const std::size_t columns = plan_.cut.part_units(0), rows = plan_.cut.part_units(1);
    std::size_t launched = 0;
    FillerOf filler([&](std::size_t packed) {
        if (packed <= Mailboxes::depth || axis > 1 || passes_.empty()) return;
        const std::size_t whole_rows = move.rounds[packed - Mailboxes::depth - 1].arrived / (4 * columns);
        const std::size_t ready =
            round_down(axis == 0 ? whole_rows : whole_rows / rows * columns, passes_.front()[pass].granule());
        for (const Fleet::Member& member : fleet_.members())
            launch(pass, span, member, side, {launched, ready - launched});
        launched = ready;
    });
    exchange_->run(move, &filler);
    return launched;
}

Range Launcher::interior(PassId pass, const Fleet::Member& member) {
    const Cut& cut = plan_.cut;
    const BuiltPass& built = passes_[member.context_number][pass];
    const std::size_t per_unit = built.pair_count() / cut.part_units(cut.halo_axis), granule = built.granule();
    // The last tile may be half padding, which a halo then overwrites.
    const std::size_t edge = cut.reach / Cut::unit_planes(cut.halo_axis) + 1, own = cut.own_units(member.shard).count;
    const std::size_t first = divide_up(edge * per_unit, granule) * granule;
    const std::size_t end = round_down((std::max(own, edge) - edge) * per_unit, granule);
    return first < end ? Range{first, end - first} : Range{};
}

void Launcher::cross_halos_up_to(std::size_t rows) {
    const std::size_t ready =
        round_down(round_down(rows, 2) * plan_.cut.units(0), passes_.front()[crossing_].granule());
    for (const Fleet::Member& member : fleet_.members())
        launch(crossing_, {}, member, Side::home, {crossed_pairs_, ready - crossed_pairs_});
    crossed_pairs_ = ready;
}

// In 3D the interior fills the first half of the rounds, and the lines whose halos have come the second.
void Launcher::enqueue_and_fill_halos(PassId pass, const Span& span) {
    for (const Fleet::Member& member : fleet_.members()) {
        const Range inner = interior(pass, member);
        launch(pass, span, member, Side::home, {0, inner.first});
        launch(pass, span, member, Side::home,
               {inner.end(), passes_[member.context_number][pass].pair_count() - inner.end()});
    }
    const std::size_t rounds = halos_.size(), portions = (plan_.cut.halo_axis == 2 ? rounds / 2 : rounds) + 1;
    std::size_t arrived_rows = 0;
    FillerOf filler([&](std::size_t portion) {
        if (portion > Mailboxes::depth)
            arrived_rows = std::max(arrived_rows, halos_[portion - Mailboxes::depth - 1].arrived);
        if (portion > portions) {
            const std::size_t due_rows =
                plan_.cut.grid.points[1] * (portion - portions) / (rounds + Mailboxes::depth - 1 - portions);
            if (!passes_.empty()) cross_halos_up_to(std::min(arrived_rows, due_rows));
            return;
        }
        for (const Fleet::Member& member : fleet_.members()) {
            const Range inner = interior(pass, member);
            const std::size_t granule = passes_[member.context_number][pass].granule();
            const std::size_t from = round_down(inner.count * (portion - 1) / portions, granule);
            launch(pass, span, member, Side::home,
                   {inner.first + from, round_down(inner.count * portion / portions, granule) - from});
        }
    });
    exchange_->run({halos_, {plan_.state}, {plan_.state}}, &filler);
}

void Launcher::bring_home() {
    for (auto& [field, side] : sides_) {
        if (field.buffer != plan_.work && std::exchange(side, Side::home) != Side::home) exchange_->run(turn(field));
    }
}

}  // namespace dapple
