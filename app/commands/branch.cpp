#include "workflow/branch/branch.hpp"
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include "app/commands/options.hpp"
#include "app/console_listener.hpp"
#include "app/kernel_cache.hpp"
#include "app/ranks/launch.hpp"
#include "app/signals.hpp"
#include "solver/support/text.hpp"

namespace dapple {

ExitCode branch_command(const Options& options) {
    if (ranks().ranks() > 1) throw InputError("branches are followed in one process");
    SignalStop stop(stop_limits(options));
    ImmediateStop starting(static_cast<int>(ExitCode::stopped));
    const Stopwatch watch;
    ConsoleListener listener;
    list_devices();
    std::optional<RestartOnCrash> restart(std::in_place);
    const BranchResult result = follow_branches(
        {options, options.variations.at(0), options.most_points, options.most_branches}, stop, listener, [&] {
            starting.end();
            restart.reset();
        });
    const Path table = result.directory / "branch.csv", report = result.directory / "report.html";
    const std::size_t branches = result.rows.back().branch;
    say(fmt::format("{} points on {} branch{}, after {}. See {} and {}{}", result.rows.size(), branches,
                    branches == 1 ? "" : "es", format_duration(watch.seconds()), report.string(), table.string(),
                    result.is_finished ? "" : "; the same command goes on"));
    nlohmann::ordered_json special = nlohmann::ordered_json::array();
    for (const BranchRow& row : result.rows) {
        if (row.point.empty()) continue;
        special.push_back({{"branch", row.branch}, {"point", row.point}, {"value", row.parameter}});
        if (row.frequency > 0) special.back()["frequency"] = row.frequency;
    }
    if (options.json) {
        print_json({{"status", result.is_finished ? "finished" : "stopped"},
                    {"directory", result.directory.string()},
                    {"table", table.string()},
                    {"parameter", result.parameter},
                    {"points", result.rows.size()},
                    {"special_points", special},
                    {"endings", result.endings}});
    }
    return result.is_finished ? ExitCode::finished : ExitCode::stopped;
}

}  // namespace dapple
