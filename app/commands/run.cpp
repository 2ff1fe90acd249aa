#include "workflow/run/run.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include "app/commands/options.hpp"
#include "app/console_listener.hpp"
#include "app/kernel_cache.hpp"
#include "app/ranks/launch.hpp"
#include "app/ranks/team.hpp"
#include "app/signals.hpp"
#include "solver/support/text.hpp"
#include "workflow/describe/descriptions.hpp"

namespace dapple {
namespace {

/// Brings the other ranks in. Until the run writes, a signal ends the process at once, and a crash starts it again.
class ProcessHooks final : public RunHooks {
public:
    Transport& transport() override { return ranks(); }
    std::vector<Machine> machines() override { return list_machines(); }
    void after_reading(Configuration& configuration) override { agree_on_problem(configuration); }

    void after_placing(const Configuration& configuration, const Placement& placement) override {
        enlist(configuration, placement);
        restart_.emplace();
    }

    void after_starting() override {
        starting_.end();
        restart_.reset();
    }

private:
    ImmediateStop starting_{static_cast<int>(ExitCode::stopped)};
    std::optional<RestartOnCrash> restart_;
};

std::string what_to_open(const RunResult& result) {
    if (!result.configuration.frames.is_due(0)) return "The results are in " + result.directory.string();
    std::string frames;
    for (const Path& index : {result.directory / "fields.pvd", result.directory / "surfaces.pvd"}) {
        if (std::filesystem::exists(index)) frames += (frames.empty() ? "" : " and ") + index.string();
    }
    // ParaView's first view of a line is empty.
    return fmt::format("Open {} in a browser, or {} in ParaView{}", (result.directory / "report.html").string(), frames,
                       result.configuration.problem.box().dimensions > 1 ? "" : " with the filter Plot Over Line");
}

nlohmann::ordered_json run_summary(const RunResult& result) {
    nlohmann::ordered_json data{
        {"status", result.outcome.is_finished ? "finished" : "stopped"},
        {"step", result.step_count},
        {"time", result.time},
        {"directory", result.directory.string()},
        {"checkpoint", CheckpointStore(result.directory / "checkpoints").path_of(result.step).string()}};
    if (!result.placement) return data;
    const Placement& placement = *result.placement;
    data.update({{"device", placement.assignments[0].device.name},
                 {"gpu", placement.assignments[0].device.is_gpu},
                 {"contexts", placement.assignments.size()},
                 {"shards", placement.plan.decomposition.subdomains},
                 {"route", describe_ffts(placement.plan)},
                 {"steps_taken", result.steps_taken},
                 {"stepping_seconds", result.outcome.stepping_seconds}});
    return data;
}

ExitCode invoke(decltype(run) start, const Options& options) {
    SignalStop stop(stop_limits(options));
    ProcessHooks hooks;
    ConsoleListener listener;
    const RunResult result = start(options, stop, listener, hooks);
    const std::string position = fmt::format("at t = {:.12g}, after {} steps in {}", result.time, result.steps_taken,
                                             format_duration(result.outcome.stepping_seconds));
    say(!result.placement ? fmt::format("already finished at t = {:.12g}. {}", result.time, what_to_open(result))
        : result.outcome.is_finished ? fmt::format("finished {}. {}", position, what_to_open(result))
                                     : fmt::format("stopped by {} {}. To go on: dapple resume {}", stop.reason(),
                                                   position, as_argument(result.directory)));
    if (options.json) print_json(run_summary(result));
    return result.outcome.is_finished ? ExitCode::finished : ExitCode::stopped;
}

}  // namespace

ExitCode run_command(const Options& options) { return invoke(run, options); }

ExitCode resume_command(const Options& options) { return invoke(resume, options); }

}  // namespace dapple
