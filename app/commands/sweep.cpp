#include "workflow/sweep/sweep.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include "app/commands/options.hpp"
#include "app/console_listener.hpp"
#include "app/kernel_cache.hpp"
#include "app/ranks/launch.hpp"
#include "app/signals.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

using Status = MemberState::Status;

ExitCode report(const SweepResult& result, const Options& options, double seconds) {
    const std::vector<MemberState>& states = result.states;
    const auto count = [&](Status status) { return std::ranges::count(states, status, &MemberState::status); };
    nlohmann::ordered_json counts;
    std::vector<std::string> phrases;
    for (const Status status :
         {Status::finished, Status::diverged, Status::refused, Status::stopped, Status::waiting}) {
        counts[MemberState{status}.name()] = count(status);
        if (count(status) > 0) phrases.push_back(fmt::format("{} {}", count(status), MemberState{status}.name()));
    }
    const bool is_open = std::ranges::any_of(states, &MemberState::is_open);
    const Path &directory = result.directory, table = directory / "sweep.csv", sheet = directory / "sweep.png";
    const bool has_failures = count(Status::diverged) + count(Status::refused) > 0;
    (has_failures ? warn : say)(fmt::format("{}, after {}. See {} and {}{}", fmt::join(phrases, ", "),
                                            format_duration(seconds), sheet.string(), table.string(),
                                            is_open ? "; the same command goes on" : ""));
    if (options.json) {
        print_json({{"status", is_open ? "stopped" : "finished"},
                    {"members", counts},
                    {"directory", directory.string()},
                    {"table", table.string()},
                    {"sheet", sheet.string()},
                    {"largest_batch", result.largest_batch}});
    }
    if (is_open) return ExitCode::stopped;

    return has_failures ? ExitCode::diverged : ExitCode::finished;
}

}  // namespace

ExitCode sweep_command(const Options& options) {
    if (ranks().ranks() > 1)
        throw InputError("a sweep runs in one process; give each node a sweep over its own values");
    SignalStop stop(stop_limits(options));
    ImmediateStop starting(static_cast<int>(ExitCode::stopped));
    const Stopwatch watch;
    ConsoleListener listener;
    std::optional<RestartOnCrash> restart;
    const SweepResult result =
        run_sweep({options, options.variations, options.show, options.chain}, stop, listener, [&] {
            starting.end();
            restart.emplace("--fresh");
        });
    return report(result, options, watch.seconds());
}

}  // namespace dapple
