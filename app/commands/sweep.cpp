#include "workflow/sweep/sweep.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include "app/commands/options.hpp"
#include "app/console_listener.hpp"
#include "app/kernel_cache.hpp"
#include "app/ranks/sweep_team.hpp"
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

/// Until the sweep writes, a signal ends the process at once. Soon after, a crash starts it again.
class SweepProcess final : public SweepLeader {
public:
    using SweepLeader::SweepLeader;

    void before_writing() override {
        starting_.end();
        restart_.emplace("--fresh");
    }

private:
    ImmediateStop starting_{static_cast<int>(ExitCode::stopped)};
    std::optional<RestartOnCrash> restart_;
};

}  // namespace

ExitCode sweep_command(const Options& options) {
    const SweepRequest request{options, options.variations, options.show, options.chain};
    SweepProcess process(request, stop_limits(options));
    const Stopwatch watch;
    ConsoleListener listener;
    const SweepResult result = run_sweep(request, process, listener, process);
    return report(result, options, watch.seconds());
}

}  // namespace dapple
