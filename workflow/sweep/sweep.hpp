#pragma once

#include "workflow/config/request.hpp"
#include "workflow/sweep/member.hpp"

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

/// Runs every member that is not done yet, and writes the table and the contact sheet. It calls `before_writing` when
/// all members have been found sound.
SweepResult run_sweep(const SweepRequest& request, StopControl& stop, Listener& listener,
                      const std::function<void()>& before_writing);

}  // namespace dapple
