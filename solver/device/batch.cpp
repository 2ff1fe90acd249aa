#include "solver/device/batch.hpp"

#include <fmt/format.h>

#include <utility>

#include "solver/codegen/programs.hpp"
#include "solver/device/pass_check.hpp"
#include "solver/device/stepper.hpp"
#include "solver/plan/bindings.hpp"

namespace dapple {
namespace {

std::set<BufferId> stepping_buffers(const Plan& plan) {
    std::set<BufferId> buffers;
    for (const PassId pass : stepping_passes(plan)) {
        for (const Binding& binding : bindings_of(plan, pass)) {
            if (binding.buffer) buffers.insert(*binding.buffer);
        }
    }
    return buffers;
}

/// The buffers of a batch: the plan's, with a slot for each member in those that steps use, and last the seeds.
Plan with_slots(const Plan& plan, std::size_t capacity) {
    Plan wide;
    wide.cut = plan.cut;
    wide.buffers = plan.buffers;
    for (const BufferId id : stepping_buffers(plan))
        wide.buffers[id].bytes = capacity * member_stride(plan.buffers[id]);
    wide.add_buffer("seeds", capacity * sizeof(cl_ulong));
    return wide;
}

}  // namespace

std::optional<std::string> batch_key(const Problem& problem, const Plan& plan) {
    if (plan.cut.shards > 1) return std::nullopt;
    std::string key = fmt::format("{}\n", plan.window_steps);
    for (const std::vector<Launch>& launches : plan.cycle) {
        for (const Launch& launch : launches) key += fmt::format("{} {} ", launch.pass, static_cast<int>(launch.role));
        key += "\n";
    }
    for (const PassId pass : stepping_passes(plan)) {
        if (bindings_of(plan, pass).empty()) return std::nullopt;
        key += pass_preamble(plan, pass, true);
        key += std::visit([&](const auto& kind) { return pass_source(problem, plan, kind); }, plan.passes[pass]);
    }
    for (const BufferId id : stepping_buffers(plan)) key += fmt::format("{} {} ", id, plan.buffers[id].bytes);
    return key;
}

class Batch::Slots {
public:
    Slots(const Stepper& model, std::size_t capacity)
        : plan_(model.plan_),
          buffers_(stepping_buffers(plan_)),
          seeds_(plan_.buffers.size()),
          context_(model.fleet_.contexts.front().connection, with_slots(plan_, capacity), {0, 1},
                   model.problem_.precision),
          passes_(context_, model.problem_, plan_, seeds_),
          tenants_(capacity),
          faults_(capacity * stride(plan_.faults) / sizeof(cl_int)) {
        // Building and checking a pass write into the first slot, so they must not wait until that has a tenant.
        for (const BufferId id : buffers_) copy_in(0, model, id);
        for (const PassId pass : stepping_passes(plan_)) check_pass(context_, model.problem_, plan_, passes_, pass);
    }

    std::vector<std::optional<Divergence>> advance(const std::vector<Stepper*>& members, Step count) {
        std::vector<std::optional<Divergence>> divergences(members.size());
        for (Step step = members.front()->step(), end = step + count; step < end;) {
            Step stop = end;
            for (std::size_t slot = 0; slot < members.size(); ++slot) {
                if (!divergences[slot]) divergences[slot] = divergence_in([&] { members[slot]->settle(); });
                if (divergences[slot]) continue;
                move_in(slot, *members[slot]);
                stop = std::min(stop, members[slot]->problem_.next_event_after(step));
            }
            context_.queue.enqueueFillBuffer(context_[plan_.faults], no_fault, 0, faults_.size() * sizeof(cl_int));
            for (bool is_settled = true; step < stop || !is_settled;) {
                const auto steps = static_cast<int>(std::min(stop - step, static_cast<Step>(plan_.window_steps)));
                is_settled = run_window(members, step, steps, is_settled, divergences);
                step += steps;
            }
            for (std::size_t slot = 0; slot < members.size(); ++slot) {
                if (!divergences[slot]) divergences[slot] = move_out(slot, *members[slot], step);
            }
        }
        return divergences;
    }

private:
    [[nodiscard]] std::size_t stride(BufferId id) const { return member_stride(plan_.buffers[id]); }

    void copy_in(std::size_t slot, const Stepper& member, BufferId id) {
        context_.queue.enqueueCopyBuffer(member.fleet_.contexts.front()[id], context_[id], 0, slot * stride(id),
                                         plan_.buffers[id].bytes);
    }

    void move_in(std::size_t slot, const Stepper& member) {
        if (std::exchange(tenants_.at(slot), &member) == &member) return copy_in(slot, member, plan_.state);
        for (const BufferId id : buffers_) copy_in(slot, member, id);
        const cl_ulong seed = member.problem_.seed;
        context_.queue.enqueueWriteBuffer(context_[seeds_], CL_TRUE, slot * sizeof seed, sizeof seed, &seed);
    }

    std::optional<Divergence> move_out(std::size_t slot, Stepper& member, Step step) {
        context_.queue.enqueueCopyBuffer(context_[plan_.state], member.fleet_.contexts.front()[plan_.state],
                                         slot * stride(plan_.state), 0, plan_.buffers[plan_.state].bytes);
        return divergence_in([&] { member.arrive_at(step); });
    }

    /// A member that has diverged goes on computing in its slot, where it harms no other.
    bool run_window(const std::vector<Stepper*>& members, Step first, int steps, bool is_settled,
                    std::vector<std::optional<Divergence>>& divergences) {
        for (std::size_t slot = 0; slot < members.size() && !plan_.timed.formulas.empty(); ++slot) {
            members[slot]->timed_.update(first, steps);
            copy_in(slot, *members[slot], plan_.timed.buffer);
        }
        is_settled = launch_window(plan_, first, steps, is_settled, [&](PassId pass, const Span& span, bool /*halos*/) {
            passes_[pass].enqueue(span, {.members = members.size()}, {0, passes_[pass].pair_count()});
        });
        context_.queue.enqueueReadBuffer(context_[plan_.faults], CL_TRUE, 0, members.size() * stride(plan_.faults),
                                         faults_.data());
        for (std::size_t slot = 0; slot < members.size(); ++slot) {
            const Problem& problem = members[slot]->problem_;
            const auto own =
                std::span(faults_).subspan(slot * stride(plan_.faults) / sizeof(cl_int), problem.species.size());
            if (!divergences[slot]) divergences[slot] = find_divergence(problem, first, own);
        }
        return is_settled;
    }

    const Plan& plan_;
    const std::set<BufferId> buffers_;
    const BufferId seeds_;
    Context context_;
    Passes passes_;
    std::vector<const Stepper*> tenants_;  ///< Whose tables each slot holds.
    std::vector<cl_int> faults_;
};

Batch::Batch(const Engine& model, std::size_t capacity)
    : slots_(on_device([&] { return std::make_unique<Slots>(*model.stepper_, capacity); })) {}

Batch::~Batch() = default;

std::vector<std::optional<Divergence>> Batch::advance(const std::vector<Engine*>& engines, Step count) {
    std::vector<Stepper*> members;
    members.reserve(engines.size());
    for (Engine* engine : engines) members.push_back(engine->stepper_.get());
    return on_device([&] { return slots_->advance(members, count); });
}

}  // namespace dapple
