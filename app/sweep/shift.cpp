#include "app/sweep/shift.hpp"

#include <algorithm>

namespace dapple {
namespace {

/// The share of a shift that a member takes. Beyond these counts of points, sharing a launch saves nothing, and on a
/// CPU the batch would leave the cache.
double load_of(const Problem& problem, const Placement& placement) {
    constexpr double most_members = 256, gpu_points = 1 << 23, cpu_points = 1 << 18;
    const Plan& plan = placement.plan;
    if (plan.cut.shards > 1 || plan.uses_library()) return 1;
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

bool Shift::has_room(const Problem& problem, const Placement& placement) const {
    return members_.empty() || load_ + load_of(problem, placement) <= 1;
}

void Shift::admit(std::unique_ptr<Member> member, Placement placement, StopControl& stop) {
    Member& admitted = *members_.emplace_back(std::move(member));
    const Problem& problem = admitted.configuration().problem;
    load_ += load_of(problem, placement);
    admitted.launch(std::move(placement), stop);
    if (!admitted.halt()) return;
    const std::optional<std::string> key = batch_key(problem, admitted.plan());
    auto group = std::ranges::find(groups_, key, &Group::key);
    if (!key || group == groups_.end()) group = groups_.insert(groups_.end(), {key, {}});
    group->members.push_back(&admitted);
}

// Members that an earlier stop has left at different steps meet, since those behind go no further than the next.
bool Shift::prepare() {
    for (const auto& member : members_) member->look_ahead();
    for (Group& group : groups_) std::erase_if(group.members, [](const Member* member) { return !member->halt(); });
    groups_.remove_if([](const Group& group) { return group.members.empty(); });
    if (groups_.empty()) return false;

    chosen_ = &groups_.front();
    Step first = never, last = never;
    for (Member* member : chosen_->members) first = std::min(first, member->engine().step());
    movers_.clear();
    for (Member* member : chosen_->members) {
        const Step step = member->engine().step();
        if (step == first) movers_.push_back(member);
        last = std::min(last, step == first ? member->halt().value_or(step) : step);
    }
    distance_ = last - first;
    largest_batch_ = std::max(largest_batch_, movers_.size());
    return true;
}

void Shift::advance() {
    std::vector<Engine*> engines;
    engines.reserve(movers_.size());
    for (Member* member : movers_) engines.push_back(&member->engine());
    if (engines.size() > 1 && !chosen_->batch)
        chosen_->batch = std::make_unique<Batch>(*engines[0], chosen_->members.size());
    chosen_->pace.take(distance_, [&](Step steps) {
        divergences_ = engines.size() > 1 ? chosen_->batch->advance(engines, steps)
                                          : std::vector{divergence_in([&] { engines[0]->advance(steps); })};
    });
}

void Shift::record() {
    for (std::size_t i = 0; i < movers_.size(); ++i) movers_[i]->arrive(divergences_[i]);
}

const std::vector<std::unique_ptr<Member>>& Shift::conclude() {
    for (const auto& member : members_) member->conclude();
    return members_;
}

double Shift::work_done() const {
    double done = 0;
    for (const auto& member : members_) {
        done += member->halt()
                    ? static_cast<double>(member->engine().step()) / static_cast<double>(member->configuration().end)
                    : 1;
    }
    return done;
}

}  // namespace dapple
