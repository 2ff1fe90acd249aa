#pragma once

#include "solver/runtime/placement.hpp"
#include "workflow/config/configuration.hpp"

// What the leader asks of the other ranks before their engines take over.
namespace dapple {

/// By rank; in a process that is alone, its own.
std::vector<Machine> list_machines();

/// With other ranks, builds the problem again from the resolved text as they will, so that all number its nodes alike.
void agree_on_problem(Configuration& configuration);

/// Has every other rank construct its engine.
void enlist(const Configuration& configuration, const Placement& placement);

/// All that a follower does. Returns the leader's exit code.
int serve();

}  // namespace dapple
