#include "solver/runtime/batch.hpp"

#include <fmt/format.h>

#include <utility>

#include "solver/codegen/programs.hpp"
#include "solver/plan/bindings.hpp"
#include "solver/runtime/checks/checks.hpp"
#include "solver/runtime/stepper.hpp"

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
    wide.decomposition = plan.decomposition;
    wide.buffers = plan.buffers;
    for (const BufferId id : plan.copies.buffers) wide.buffers[id] = {"unused", sizeof(cl_uint4)};
    for (const BufferId id : stepping_buffers(plan))
        wide.buffers[id].bytes = capacity * member_stride(plan.buffers[id]);
    wide.add_buffer("seeds", capacity * sizeof(cl_ulong));
    return wide;
}

}  // namespace

std::optional<std::string> batch_key(const Problem& problem, const Plan& plan) {
    if (plan.decomposition.subdomains > 1 || plan.implicit) return std::nullopt;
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
          context_(model.devices_.context.connection, with_slots(plan_, capacity), {0, 1}, model.problem_.precision),
          passes_(context_, model.problem_, plan_, seeds_),
          occupants_(capacity),
          faults_(capacity * stride(plan_.faults) / sizeof(cl_int)) {
        // Building and checking a pass write into the first slot, so they must not wait until that has an occupant.
        for (const BufferId id : buffers_) copy_in(0, model, id);
        for (const PassId pass : stepping_passes(plan_))
            check_pass(context_, model.problem_, plan_, model.coefficients_.present(), passes_, pass);
    }

    /// A member with a value that is not finite goes on computing in its slot, where it harms no other.
    std::vector<StepNotes> advance(const std::vector<Stepper*>& members, const std::vector<Stretch>& stretches) {
        std::vector<StepNotes> notes(members.size());
        for (std::size_t slot = 0; slot < members.size(); ++slot) move_in(slot, *members[slot], stretches[slot]);
        const auto prepare = [&](Step first, int steps) {
            context_.queue.enqueueFillBuffer(context_[plan_.faults], no_fault, 0, faults_.size() * sizeof(cl_int));
            for (std::size_t slot = 0; slot < members.size(); ++slot) {
                members[slot]->timed_.update(stretches[slot], first, steps);
                for (const BufferId id : members[slot]->timed_.buffers()) copy_in(slot, *members[slot], id);
            }
        };
        // Members in a row that take the same stages share their launches.
        std::vector<std::pair<StagePlan, Range>> alike;
        for (std::size_t slot = 0; slot < members.size(); ++slot) {
            const StagePlan own = members[slot]->coefficients_.present().stages(false);
            if (alike.empty() || own.stages != alike.back().first.stages || own.substeps != alike.back().first.substeps)
                alike.emplace_back(own, Range{slot, 0});
            ++alike.back().second.count;
        }
        const auto launch_for = [&](Range slots) {
            return [this, slots](PassId pass, const Span& span) {
                passes_[pass].enqueue(span, {.members = slots}, {0, passes_[pass].pair_count()});
            };
        };
        const auto enqueue = [&](const Launch& launch, const Span& span) {
            if (!launch.is_staged) return launch_for({0, members.size()})(launch.pass, span);
            for (const auto& [stages, slots] : alike) each_stage(plan_, stages, span, launch_for(slots));
        };
        bool is_settled = true;
        run_windows(plan_, stretches[0].first, stretches[0].count, true, is_settled, prepare, enqueue, [&](Step first) {
            context_.queue.enqueueReadBuffer(context_[plan_.faults], CL_TRUE, 0, members.size() * stride(plan_.faults),
                                             faults_.data());
            for (std::size_t slot = 0; slot < members.size(); ++slot) {
                const auto own = std::span(faults_).subspan(slot * stride(plan_.faults) / sizeof(cl_int),
                                                            members[slot]->faults_.size());
                notes[slot].include(own, first, context_.precision);
            }
            return true;
        });
        for (std::size_t slot = 0; slot < members.size(); ++slot) {
            members[slot]->observed_time_.reset();
            context_.queue.enqueueCopyBuffer(context_[plan_.state], members[slot]->devices_.context[plan_.state],
                                             slot * stride(plan_.state), 0, plan_.buffers[plan_.state].bytes);
        }
        return notes;
    }

private:
    [[nodiscard]] std::size_t stride(BufferId id) const { return member_stride(plan_.buffers[id]); }

    void copy_in(std::size_t slot, const Stepper& member, BufferId id) {
        context_.queue.enqueueCopyBuffer(member.devices_.context[id], context_[id], 0, slot * stride(id),
                                         plan_.buffers[id].bytes);
    }

    void move_in(std::size_t slot, Stepper& member, const Stretch& stretch) {
        member.coefficients_.select(stretch.dt, stretch.is_noisy);
        const Occupant occupant{&member, member.coefficients_.version()};
        if (std::exchange(occupants_.at(slot), occupant) == occupant) return copy_in(slot, member, plan_.state);
        for (const BufferId id : buffers_) copy_in(slot, member, id);
        context_.queue.enqueueWriteBuffer(context_[seeds_], CL_TRUE, slot * sizeof(cl_ulong), sizeof(cl_ulong),
                                          &stretch.seed);
    }

    using Occupant = std::pair<const Stepper*, std::size_t>;

    const Plan& plan_;
    const std::set<BufferId> buffers_;
    const BufferId seeds_;
    Context context_;
    Passes passes_;
    std::vector<Occupant> occupants_;  ///< Whose tables each slot holds, and which version.
    std::vector<cl_int> faults_;
};

Batch::Batch(const Engine& model, std::size_t capacity)
    : slots_(on_device([&] { return std::make_unique<Slots>(model.leader(), capacity); })) {}

Batch::~Batch() = default;

std::vector<StepNotes> Batch::advance(const std::vector<Engine*>& engines, const std::vector<Stretch>& stretches) {
    std::vector<Stepper*> members;
    members.reserve(engines.size());
    for (Engine* engine : engines) members.push_back(&engine->leader());
    return on_device([&] { return slots_->advance(members, stretches); });
}

}  // namespace dapple
