#pragma once

#include "workflow/config/request.hpp"
#include "workflow/sweep/dispatcher.hpp"

namespace dapple {

struct SweepRequest : RunRequest {
    std::vector<std::string> variations;  ///< See Combinations.
    std::optional<std::string> show;      ///< The species on the contact sheet.
    bool is_chain = false;
};

struct SweepResult {
    Path directory;
    std::vector<MemberState> states;
    std::size_t largest_batch = 0;
};

/// What a process has made of its share.
struct ShareResult {
    std::vector<MemberState> states;  ///< In the order of the share.
    std::size_t largest_batch = 0;
};

/// What a front end may add to a sweep. Each default suits a single process.
class SweepHooks {
public:
    virtual ~SweepHooks() = default;

    /// All members have been found sound.
    virtual void before_writing() {}
    /// By rank; none in a process that is alone.
    virtual std::vector<Machine> machines() { return {}; }
    /// Has each other rank run_share(). The first share is this process's own.
    virtual void hand_out(const std::vector<SweepShare>& /*shares*/) {}
    /// Waits for the results of the others, from rank 1 on.
    virtual std::vector<ShareResult> collect() { return {}; }
};

/// Runs every member that is not done yet, and writes the table and the contact sheet.
SweepResult run_sweep(const SweepRequest& request, StopControl& stop, Listener& listener, SweepHooks& hooks);

/// The part of another rank, while the leader is in run_sweep().
ShareResult run_share(const SweepRequest& request, const SweepShare& share, StopControl& stop, Listener& listener);

}  // namespace dapple
