#include "solver/runtime/batch.hpp"

#include <fmt/format.h>

#include <limits>
#include <utility>

#include "solver/codegen/programs.hpp"
#include "solver/plan/bindings.hpp"
#include "solver/runtime/checks/checks.hpp"
#include "solver/runtime/stepper.hpp"
#include "solver/support/fiber.hpp"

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

/// The buffers of a batch: the plan's, with more slots in the pool and in those that steps use, and last the table of
/// members. Slot 0 is for the check of kernels.
Plan with_slots(const Plan& plan, std::size_t capacity, std::size_t table_bytes) {
    Plan wide;
    wide.decomposition = plan.decomposition;
    wide.coefficient_sets = plan.coefficient_sets;
    wide.buffers = plan.buffers;
    for (const BufferId id : plan.copies.buffers) wide.buffers[id] = {"unused", sizeof(cl_uint4)};
    for (const BufferId id : stepping_buffers(plan)) {
        if (!plan.buffers[id].is_pooled) wide.buffers[id] = {"slots", (capacity + 1) * batch_strides(plan, id).slot};
    }
    wide.buffers[wide.add_buffer("slots", capacity * pool_bytes(plan))].is_pooled = true;
    wide.add_buffer("members", table_bytes);
    return wide;
}

/// As BatchMember in kernels/common/context.cl.
struct BatchEntry {
    cl_ulong seed = 0, first = 0;
    cl_uint slot = 0, set = 0;
    cl_int steps = 0, halves = 0;
};

}  // namespace

std::optional<std::string> batch_key(const Problem& problem, const Plan& plan) {
    if (plan.decomposition.subdomains > 1 || plan.implicit) return std::nullopt;
    std::string key = fmt::format("{} {}\n", plan.window_steps, plan.coefficient_sets);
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
    for (BufferId id = 0; id < plan.buffers.size(); ++id) {
        if (plan.buffers[id].is_pooled) key += fmt::format("{} {} ", id, plan.buffers[id].room());
    }
    return key;
}

struct Batch::Member {
    Member(Batch& batch, std::size_t number)
        : fiber([this, &batch, number] {
              try {
                  running() = this;
                  (*batch.work_)(number);
              } catch (...) {
                  failure = std::current_exception();
              }
              running() = nullptr;
          }) {}

    /// On this thread, if any.
    static Member*& running() {
        thread_local Member* member = nullptr;
        return member;
    }

    /// Of the window.
    [[nodiscard]] QueuedWindow rest() const {
        QueuedWindow own = window;
        own.first += launched_steps, own.steps -= launched_steps;
        own.is_settled = own.is_settled && launched_steps == 0;
        return own;
    }

    [[nodiscard]] bool may_resume() const {
        return waiting != nullptr && (is_launched || launched_steps == 0 || failure);
    }

    Stepper* waiting = nullptr;  ///< Null unless the fiber has paused,
    QueuedWindow window;         ///< for this.
    int launched_steps = 0;
    bool is_launched = false;    ///< To its end.
    std::exception_ptr failure;  ///< Of its work, or of the launch that it waits for.
    Fiber fiber;
};

struct Batch::Seat {
    std::optional<std::string> key;
    std::shared_ptr<Slots> slots{};
    std::size_t slot = 0;
};

class Batch::Slots {
public:
    Slots(const Stepper& model, std::size_t capacity)
        : problem_(model.problem_),
          plan_(model.plan_),
          buffers_(stepping_buffers(plan_)),
          table_(plan_.buffers.size() + 1),
          context_(model.devices_.context.connection, with_slots(plan_, capacity, capacity * sizeof(BatchEntry)),
                   {0, 1}, problem_.precision),
          passes_(context_, problem_, plan_, table_),
          seats_(capacity) {
        for (const BufferId id : buffers_)
            context_.queue.enqueueCopyBuffer(model.devices_.context[id], context_[id], 0, 0, plan_.buffers[id].bytes);
        for (const PassId pass : stepping_passes(plan_))
            check_pass(context_, problem_, plan_, model.coefficients_.present(), passes_, pass);
    }

    /// Returns false if all slots are taken.
    bool admit(Stepper& stepper) {
        const auto free = std::ranges::find_if(seats_, [](const std::weak_ptr<Seat>& own) { return own.expired(); });
        if (free == seats_.end()) return false;
        *free = stepper.seat_;
        const std::size_t slot = stepper.seat_->slot = static_cast<std::size_t>(free - seats_.begin()) + 1;
        Context& own = stepper.devices_.context;
        own.move_pool(plan_, context_.pool(), slot * pool_bytes(plan_));
        for (const BufferId id : buffers_) {
            const auto [slot_bytes, set_bytes] = batch_strides(plan_, id);
            if (!plan_.buffers[id].is_pooled) own.move_buffer(id, context_[id], slot * slot_bytes, set_bytes);
        }
        return true;
    }

    /// Goes on until half of the windows have ended, so that most launches serve most members. One with a value that is
    /// not finite goes on computing in its slot, where it harms no other.
    void launch(const std::vector<Member*>& members) {
        if (repeats_in_one_launch(plan_)) {
            launch_steps(members, std::numeric_limits<int>::max());
        } else {
            // A window that starts with no step open differs from the others only in its first launches.
            launch_steps(chosen(members, [](const Member& own) { return own.rest().is_settled; }), 1);
            std::vector<Member*> open = chosen(members, [](const Member& own) { return !own.is_launched; });
            std::ranges::sort(open, {}, [](const Member* own) { return own->rest().steps; });
            const auto cycle = static_cast<int>(plan_.cycle.size());
            if (!open.empty())
                launch_steps(open, (std::max(open[open.size() / 2]->rest().steps, 1) + cycle - 1) / cycle * cycle);
        }
        read_faults(chosen(members, [](const Member& own) { return own.is_launched && own.window.takes_notes; }));
    }

private:
    struct Part {
        Member* member;
        QueuedWindow window;
    };

    static std::vector<Member*> chosen(std::vector<Member*> members, bool (*is_chosen)(const Member&)) {
        std::erase_if(members, [&](const Member* own) { return !is_chosen(*own); });
        return members;
    }

    [[nodiscard]] Step phase_of(const QueuedWindow& window) const {
        return window.first % static_cast<Step>(plan_.cycle.size());
    }

    void launch_steps(const std::vector<Member*>& members, int most_steps) {
        if (members.empty()) return;
        std::vector<Part> parts;
        for (Member* member : members) {
            QueuedWindow& own = parts.emplace_back(Part{member, member->rest()}).window;
            member->is_launched = own.steps <= most_steps;
            if (!member->is_launched) own.steps = most_steps, own.ends = false;
        }
        const auto kind = [&](const Part& part) {
            const QueuedWindow& own = part.window;
            return std::tuple(phase_of(own), own.is_settled, own.stages.stages, own.stages.substeps, own.stages.is_rk4);
        };
        std::ranges::sort(parts, {},
                          [&](const Part& own) { return std::tuple(kind(own), -own.window.steps, !own.window.ends); });
        std::vector<BatchEntry> entries;
        for (const auto& [member, own] : parts) {
            entries.push_back({own.seed, static_cast<cl_ulong>(member->window.first - phase_of(own)),
                               static_cast<cl_uint>(member->waiting->seat_->slot),
                               static_cast<cl_uint>(member->waiting->devices_.context.coefficient_set),
                               repeats_in_one_launch(plan_) ? own.steps : 0, 2 * member->launched_steps});
            member->launched_steps += own.steps;
        }
        context_.queue.enqueueWriteBuffer(context_[table_], CL_TRUE, 0, entries.size() * sizeof(BatchEntry),
                                          entries.data());
        for (std::size_t first = 0, end = 0; first < parts.size(); first = end) {
            while (end < parts.size() && kind(parts[end]) == kind(parts[first])) ++end;
            launch_alike(std::span(parts).subspan(first, end - first), first);
        }
    }

    /// The longest windows come first, so the members that go on, and those that end, stand together at each step.
    void launch_alike(std::span<const Part> members, std::size_t first_entry) {
        const QueuedWindow& longest = members[0].window;
        const auto launch_for = [&](std::size_t first, std::size_t end) {
            return [this, &longest, entries = Range{first_entry + first, end - first}](const Launch& launch,
                                                                                       const Span& span) {
                const auto enqueue = [&](PassId pass, const Span& own) {
                    passes_[pass].enqueue(own, {.members = entries}, {0, passes_[pass].pair_count()});
                };
                launch.is_staged ? each_stage(plan_, longest.stages, span, enqueue) : enqueue(launch.pass, span);
            };
        };
        const Step phase = phase_of(longest);
        if (repeats_in_one_launch(plan_)) return launch_window(plan_, {phase}, launch_for(0, members.size()));
        std::size_t going_on = members.size();
        for (int offset = 0; going_on > 0; ++offset) {
            std::size_t ending = going_on;
            while (going_on > 0 && members[going_on - 1].window.steps == offset) --going_on;
            while (ending > going_on && !members[ending - 1].window.ends) --ending;
            const bool is_settled = offset == 0 && longest.is_settled;
            if (ending > going_on)
                launch_boundary(plan_, phase, offset, is_settled, false, launch_for(going_on, ending));
            if (going_on > 0) launch_boundary(plan_, phase, offset, is_settled, true, launch_for(0, going_on));
        }
    }

    void read_faults(const std::vector<Member*>& members) {
        if (members.empty()) return;
        const std::size_t count = members[0]->waiting->faults_.size(), bytes = count * sizeof(cl_int);
        std::vector<cl_int> faults(seats_.size() * count);
        context_.queue.enqueueReadBufferRect(context_.pool(), CL_TRUE, {context_.pool_offset(plan_.faults), 1, 0},
                                             {0, 0, 0}, {bytes, seats_.size(), 1}, pool_bytes(plan_), 0, bytes, 0,
                                             faults.data());
        for (const Member* member : members)
            std::copy_n(&faults[(member->waiting->seat_->slot - 1) * count], count, member->waiting->faults_.begin());
    }

    // Copies, since the model may change its numerics.
    const Problem problem_;
    const Plan plan_;
    const std::set<BufferId> buffers_;
    const BufferId table_;
    Context context_;
    Passes passes_;
    std::vector<std::weak_ptr<Seat>> seats_;  ///< From slot 1 on.
};

Batch::Batch(std::size_t capacity) : capacity_(capacity) {}

Batch::~Batch() = default;

bool Batch::share(Stepper& stepper, const QueuedWindow& window) {
    Member* const member = Member::running();
    if (member == nullptr) return false;
    if (!stepper.seat_) stepper.seat_ = std::make_shared<Seat>(Seat{batch_key(stepper.problem_, stepper.plan_)});
    if (!stepper.seat_->key) return false;
    member->waiting = &stepper;
    member->window = window;
    member->launched_steps = 0;
    member->is_launched = false;
    Member::running() = nullptr;
    member->fiber.pause();
    Member::running() = member;
    member->waiting = nullptr;
    if (member->failure) std::rethrow_exception(member->failure);
    return member->is_launched;
}

std::shared_ptr<Batch::Slots> Batch::slots_for(const std::string& key, const Stepper& model) {
    std::shared_ptr<Slots> slots = slots_[key].lock();
    if (slots || without_room_.contains(key)) return slots;
    // Members that change their numerics need further slots, which nobody has counted.
    const Plan wide = with_slots(model.plan_, capacity_, 1);
    const cl::Device& device = model.devices_.context.device;
    if (wide.largest_buffer() + pool_bytes(model.plan_) > device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>() ||
        2 * wide.device_bytes() > device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()) {
        without_room_.insert(key);
        return nullptr;
    }
    slots_[key] = slots = std::make_shared<Slots>(model, capacity_);
    return slots;
}

// A member with kernels of its own stays where it is.
void Batch::launch_waiting() {
    for (Member& member : members_) {
        if (member.waiting == nullptr || member.waiting->seat_->slots) continue;
        Seat& seat = *member.waiting->seat_;
        const auto is_alike = [&](const Member& other) {
            return &other != &member && other.waiting != nullptr && other.waiting->seat_->key == seat.key;
        };
        if (std::ranges::none_of(members_, is_alike)) continue;
        const std::shared_ptr<Slots> slots = slots_for(seat.key.value_or(""), *member.waiting);
        if (slots && slots->admit(*member.waiting)) seat.slots = slots;
    }
    std::map<Slots*, std::vector<Member*>> groups;
    for (Member& member : members_) {
        if (member.waiting != nullptr && member.waiting->seat_->slots)
            groups[member.waiting->seat_->slots.get()].push_back(&member);
    }
    for (const auto& [slots, group] : groups) {
        if (group.size() == 1 && group[0]->launched_steps == 0) continue;
        slots->launch(group);
        shared_windows_ += static_cast<std::size_t>(std::ranges::count_if(group, &Member::is_launched));
    }
}

void Batch::run(std::size_t count, const std::function<void(std::size_t)>& work) {
    if (count == 1) return work(0);
    work_ = &work;
    while (members_.size() < count) members_.emplace_back(*this, members_.size());
    for (auto member = members_.begin(); count-- > 0; ++member) member->fiber.resume();
    while (std::ranges::any_of(members_, [](const Member& own) { return own.waiting != nullptr; })) {
        try {
            on_device([&] { launch_waiting(); });
        } catch (...) {
            for (Member& member : members_) member.failure = std::current_exception();
        }
        for (Member& member : members_) {
            if (member.may_resume()) member.fiber.resume();
        }
    }
    std::exception_ptr failure;
    for (Member& member : members_) {
        if (member.failure) failure = std::exchange(member.failure, nullptr);
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace dapple
