#pragma once

#include <string>

#include "solver/runtime/transport.hpp"

// The processes that mpirun has started with one command. Rank 0 is the program that the user sees: it alone reads,
// writes and speaks. The others lend it their devices; but see sweep_team.hpp.
namespace dapple {

/// Joins the other processes, if a launcher has started any with the same command in the same directory.
void join_ranks(int argc, char** argv);

/// no_transport() in a process that is alone.
Transport& ranks();

/// Thrown by a follower's wait.
struct RunEnded {
    int exit_code;
};

/// A follower tells the leader why it cannot go on, and the leader's next wait throws that as a DeviceError.
/// Throws RunEnded.
[[noreturn]] void give_up(const std::string& cause);

/// The last call of every process. The leader ends the others with its exit code; if they may be in the middle of an
/// exchange, `is_orderly` is false, and it has them killed.
void leave_ranks(int exit_code, bool is_orderly);

}  // namespace dapple
