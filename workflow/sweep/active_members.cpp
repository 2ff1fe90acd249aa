#include "workflow/sweep/active_members.hpp"

#include <algorithm>
#include "workflow/run/progress.hpp"

namespace dapple {
namespace {

/// The share of a device that a member takes. Beyond these counts of points, sharing a launch saves nothing, and on a
/// CPU the batch would leave the cache.
double load_of(const Problem& problem, const Placement& placement) {
    constexpr double most_members = 256, gpu_points = 1 << 23, cpu_points = 1 << 18;
    const Plan& plan = placement.plan;
    if (plan.decomposition.subdomains > 1 || plan.uses_library()) return 1;
    const auto share = [](std::size_t part, std::size_t whole) {
        return static_cast<double>(part) / static_cast<double>(whole);
    };
    // A batch holds a second copy, and half of the device is left to others.
    return std::max(
        {1 / most_members,
         static_cast<double>(volume(problem.grid.points)) / (placement.limits.prefers_serial ? cpu_points : gpu_points),
         share(4 * plan.device_bytes(), placement.limits.memory_bytes),
         share(2 * plan.largest_buffer(), placement.limits.largest_allocation)});
}

}  // namespace

bool ActiveMembers::has_room(const Problem& problem, const Placement& placement) const {
    return members_.empty() || load_ + load_of(problem, placement) <= 1;
}

void ActiveMembers::admit(std::unique_ptr<Member> member, Placement placement, StopControl& stop) {
    Member& admitted = *members_.emplace_back(std::move(member));
    const Problem& problem = admitted.configuration().problem;
    load_ += load_of(problem, placement);
    admitted.launch(std::move(placement), stop);
    if (!admitted.halt()) return;
    const std::optional<std::string> key = batch_key(admitted.simulation().problem(), admitted.simulation().plan());
    auto group = std::ranges::find(groups_, key, &Group::key);
    if (!key || group == groups_.end()) group = groups_.insert(groups_.end(), {key, {}});
    group->members.push_back(&admitted);
}

bool ActiveMembers::prepare() {
    for (const auto& member : members_) member->plan_next_halt();
    for (Group& group : groups_) std::erase_if(group.members, [](const Member* member) { return !member->halt(); });
    groups_.remove_if([](const Group& group) { return group.members.empty(); });
    if (groups_.empty()) return false;

    chosen_ = &groups_.front();
    largest_batch_ = std::max(largest_batch_, chosen_->members.size());
    return true;
}

void ActiveMembers::advance() {
    std::vector<Simulation*> simulations;
    std::vector<Step> targets, counts;
    for (Member* member : chosen_->members) {
        counts.push_back(simulations.emplace_back(&member->simulation())->steps_taken());
        targets.push_back(member->halt().value_or(0));
    }
    if (!chosen_->batch) chosen_->batch = std::make_unique<Batch>(simulations.size());
    chosen_->pace.take(never, [&](Step steps) {
        divergences_ = advance_together(*chosen_->batch, simulations, targets, steps);
        Step most = 0;
        for (std::size_t i = 0; i < counts.size(); ++i)
            most = std::max(most, simulations[i]->steps_taken() - counts[i]);
        return most;
    });
}

void ActiveMembers::record() {
    for (std::size_t i = 0; i < divergences_.size(); ++i) chosen_->members[i]->arrive(divergences_[i]);
}

const std::vector<std::unique_ptr<Member>>& ActiveMembers::conclude() {
    for (const auto& member : members_) member->conclude();
    return members_;
}

double ActiveMembers::work_done() const {
    double done = 0;
    for (const auto& member : members_) {
        done += member->halt() ? share_done(member->simulation(), member->configuration().end) : 1;
    }
    return done;
}

}  // namespace dapple
