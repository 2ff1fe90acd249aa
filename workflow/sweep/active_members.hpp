#pragma once

#include <list>

#include "solver/simulation_batch.hpp"
#include "workflow/run/pace.hpp"
#include "workflow/sweep/member.hpp"

namespace dapple {

/// The members that one device holds at a time, in batches as far as their kernels agree.
class ActiveMembers {
public:
    /// Whether a member with this placement would fit beside the others. There is always room for one.
    [[nodiscard]] bool has_room(const Problem& problem, const Placement& placement) const;
    void admit(std::unique_ptr<Member> member, Placement placement, StopControl& stop);

    /// Picks the members to advance next. Returns false if all have ended or stopped.
    bool prepare();
    /// It touches nothing but the simulations, so those of other devices may advance on other threads.
    void advance();
    void record();

    /// The members, with all their output written.
    const std::vector<std::unique_ptr<Member>>& conclude();

    [[nodiscard]] std::size_t size() const { return members_.size(); }
    /// The sum over the members of the share of their steps that is done.
    [[nodiscard]] double work_done() const;
    [[nodiscard]] std::size_t largest_batch() const { return largest_batch_; }

private:
    struct Group {
        std::optional<std::string> key;
        std::vector<Member*> members;
        std::unique_ptr<Batch> batch{};
        Pace pace{0.2};
    };

    std::vector<std::unique_ptr<Member>> members_;
    std::list<Group> groups_;
    double load_ = 0;  ///< As a share of what the device takes.
    std::size_t largest_batch_ = 0;

    Group* chosen_ = nullptr;
    std::vector<std::optional<Divergence>> divergences_;
};

}  // namespace dapple
