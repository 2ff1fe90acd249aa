#pragma once

#include "app/ranks/orders.hpp"
#include "app/signals.hpp"
#include "workflow/sweep/sweep.hpp"

// A sweep on several ranks. Each runs its own members and writes their directories. The leader alone decides on stops
// and checkpoints, and passes them on.
namespace dapple {

/// The leader's side. In a process that is alone it only obeys signals and limits.
class SweepLeader : public SweepHooks, public SignalStop {
public:
    SweepLeader(const SweepRequest& request, const StopLimits& limits)
        : SignalStop(limits), request_(request), max_steps_(limits.max_steps) {}

    std::vector<Machine> machines() override;
    void hand_out(const std::vector<SweepShare>& shares) override;
    std::vector<ShareResult> collect() override;

private:
    void poll() override;

    const SweepRequest& request_;
    std::optional<Step> max_steps_;
    std::vector<std::optional<Transport::Ticket>> working_;  ///< From rank 1 on, until each is done.
    bool has_sent_stop_ = false;
    int sent_requests_ = 0;
};

/// A follower's side.
void serve_sweep(const Order& order);

}  // namespace dapple
