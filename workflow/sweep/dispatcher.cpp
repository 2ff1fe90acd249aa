#include "workflow/sweep/dispatcher.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <future>

#include <utility>
#include "solver/support/text.hpp"
#include "workflow/sweep/active_members.hpp"

namespace dapple {
namespace {

/// How many members may be open at once. Each keeps a few files open, and the usual soft limit is only 1024.
std::size_t claim_descriptors() {
    constexpr rlim_t each = 8, reserve = 64, plenty = 1 << 16;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, plenty));
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return (std::max(limit.rlim_cur, reserve + each) - reserve) / each;
}

/// Where members run: one device, or all of them together for a member that none holds alone.
struct Worker {
    std::vector<DeviceInfo> devices;
    std::shared_ptr<Connection> connection{};
    std::unique_ptr<ActiveMembers> active = std::make_unique<ActiveMembers>();
    bool is_filling = true;

    [[nodiscard]] Placement place_member(const Problem& problem) const {
        DeviceRequest request{DeviceRequest::Kind::listed, {}, devices.front().links};
        for (std::size_t i = 0; i < devices.size(); ++i) request.indices.push_back(i);
        return place(problem, request, devices);
    }

    [[nodiscard]] bool holds(const Problem& problem) const {
        try {
            return !place_member(problem).assignments.empty();
        } catch (const DeviceError&) {
            return false;
        }
    }
};

class Dispatcher {
public:
    Dispatcher(const Sweep& sweep, const std::vector<std::size_t>& members, std::vector<MemberState>& states,
               StopControl& stop)
        : sweep_(sweep), states_(states), stop_(stop) {
        for (const std::size_t number : members) {
            if (states[number].is_open()) waiting_.push_back(number);
        }
        open_count_ = waiting_.size();
    }

    std::size_t run(const std::vector<DeviceInfo>& devices) {
        for (DeviceInfo device : devices) {
            device.limits.memory_bytes /=
                static_cast<std::size_t>(std::ranges::count(devices, device.index, &DeviceInfo::index));
            workers_.push_back({{device}});
        }
        work_through();
        if (too_large_.empty()) return largest_batch_;
        workers_.clear();
        workers_.push_back({devices});
        waiting_ = std::move(too_large_);
        work_through();
        return largest_batch_;
    }

private:
    void work_through() {
        for (bool is_busy = true; is_busy;) {
            fill();
            std::vector<ActiveMembers*> moving;
            for (Worker& worker : workers_) {
                if (worker.active->prepare()) moving.push_back(worker.active.get());
            }
            // On a stop, every device has started its checkpoints by now, before any report is written.
            for (Worker& worker : workers_) {
                if (std::ranges::count(moving, worker.active.get()) == 0) relieve(worker);
            }
            advance(moving);
            for (ActiveMembers* active : moving) active->record();
            report();
            end_broken_chain();

            is_busy = !moving.empty() || (!waiting_.empty() && !stop_.is_urgent());
        }
    }

    /// Deals members to the workers that are free, one at a time, so that a small sweep takes all devices.
    void fill() {
        const std::size_t most_each = std::max<std::size_t>(1, most_open_ / workers_.size());
        for (bool has_dealt = true; has_dealt;) {
            has_dealt = false;
            for (Worker& worker : workers_) {
                worker.is_filling = worker.is_filling && !waiting_.empty() && worker.active->size() < most_each &&
                                    !stop_.is_urgent() && may_start_next() && offer_next(worker);
                has_dealt = has_dealt || worker.is_filling;
            }
        }
    }

    /// A member of a chain waits for the one before it to finish.
    [[nodiscard]] bool may_start_next() const {
        return !sweep_.members.is_chain() || waiting_.front() == 0 ||
               states_[waiting_.front() - 1].status == MemberState::Status::finished;
    }

    /// Gives up the rest of a chain that cannot go on here.
    void end_broken_chain() {
        if (waiting_.empty() || may_start_next() ||
            std::ranges::any_of(workers_, [](const Worker& own) { return own.active->size() > 0; }))
            return;
        const bool has_failed = !states_[waiting_.front() - 1].is_open();
        for (const std::size_t number : std::exchange(waiting_, {})) {
            if (has_failed)
                states_[number] = {MemberState::Status::refused,
                                   "an earlier member of the chain has no end to start from"};
            if (!too_large_.empty()) too_large_.push_back(number);
        }
    }

    /// Returns whether the next member has left the queue.
    bool offer_next(Worker& worker) {
        auto member = std::make_unique<Member>(sweep_, waiting_.front());
        const Problem& problem = member->configuration().problem;
        std::optional<Placement> placement;
        try {
            placement = worker.place_member(problem);
        } catch (const DeviceError&) {
            if (workers_.size() == 1) throw;
            if (std::ranges::any_of(workers_, [&](const Worker& other) { return other.holds(problem); })) return false;
            too_large_.push_back(waiting_.front());
        }
        if (placement && !worker.active->has_room(problem, *placement)) return false;
        waiting_.pop_front();
        if (!placement) return true;
        if (worker.devices.size() == 1) {
            if (!worker.connection) worker.connection = connect(worker.devices[0]);
            placement->assignments[0].connection = worker.connection;
        }
        worker.active->admit(std::move(member), std::move(*placement), stop_);
        return true;
    }

    static void advance(const std::vector<ActiveMembers*>& moving) {
        std::vector<std::future<void>> others;
        for (std::size_t i = 1; i < moving.size(); ++i)
            others.push_back(std::async(std::launch::async, &ActiveMembers::advance, moving[i]));
        if (!moving.empty()) moving[0]->advance();
        for (std::future<void>& other : others) other.get();
    }

    void relieve(Worker& worker) {
        for (const auto& member : worker.active->conclude()) states_[member->number()] = member->state();
        ended_count_ += worker.active->size();
        largest_batch_ = std::max(largest_batch_, worker.active->largest_batch());
        worker.active = std::make_unique<ActiveMembers>();
        worker.is_filling = true;
    }

    void report() {
        auto done = static_cast<double>(ended_count_);
        for (const Worker& worker : workers_) done += worker.active->work_done();
        const double share = done / static_cast<double>(open_count_);
        if (!first_share_) {
            first_share_ = share;
            since_first_ = {};
            sweep_.directory.listener().wants_progress();  // starts its clock
        }
        if (share <= *first_share_ || since_first_.seconds() < 1 || !sweep_.directory.listener().wants_progress())
            return;
        sweep_.directory.listener().progress(
            share,
            fmt::format("{} of {} members done  {} left", ended_count_, open_count_,
                        format_duration(since_first_.seconds() * (1 - share) / (share - *first_share_))),
            "");
    }

    const Sweep& sweep_;
    std::vector<MemberState>& states_;
    StopControl& stop_;
    const std::size_t most_open_ = claim_descriptors();
    std::deque<std::size_t> waiting_, too_large_;
    std::vector<Worker> workers_;
    std::size_t open_count_ = 0, ended_count_ = 0, largest_batch_ = 0;

    std::optional<double> first_share_;  ///< Members that continue start part of the way.
    Stopwatch since_first_;
};

}  // namespace

std::size_t run_members(const Sweep& sweep, const SweepShare& share, std::vector<MemberState>& states,
                        StopControl& stop) {
    return Dispatcher(sweep, share.members, states, stop).run(share.devices);
}

}  // namespace dapple
