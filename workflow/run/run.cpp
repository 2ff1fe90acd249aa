#include "workflow/run/run.hpp"

#include <fmt/format.h>
#include "solver/support/slow_work.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/describe/descriptions.hpp"
#include "workflow/describe/provenance.hpp"

namespace dapple {
namespace {

void announce(const StartingPoint& start, const Placement& placement, Listener& listener) {
    const Problem& problem = start.configuration.problem;
    for (const Assignment& assignment : placement.assignments)
        listener.note("device " + describe_assignment(assignment, placement));
    if (const auto reason = explain_idle_devices(problem, placement)) listener.warn(*reason);
    if (placement.plan.decomposition.subdomains > 1) listener.note(describe_layout(problem, placement.plan));
    listener.note(fmt::format("{} {}, {} species, {} precision, {}, {}; {}", describe_points(problem.grid),
                              problem.locations.box ? "vertices" : "points", problem.own_species().size(),
                              precision_name(problem.precision), problem.numerics.scheme_name(),
                              describe_ffts(placement.plan), describe_steps(start.configuration)));
    if (problem.numerics.method != Numerics{}.method)
        listener.note(
            fmt::format("the method is {}, since {}", problem.numerics.method_name(), problem.numerics.method_reason));
    announce_inputs(start.configuration, listener);
    if (start.borrowed) {
        listener.note(fmt::format("starting from the fields of {}, at t = {:.12g}", start.borrowed->path.string(),
                                  problem.clock.start));
    }
    if (!start.own) return;
    const CheckpointHeader& header = start.own->header;
    listener.note(fmt::format("continuing from {}, at t = {:.12g}", start.own->path.string(), header.time));
    warn_of_changes(header.provenance, provenance_of(problem, placement), listener);
}

/// One invocation of run or resume. Nothing on disk changes until the simulation holds all its memory and its state.
class Invocation {
public:
    Invocation(const RunRequest& request, StopControl& stop, Listener& listener, RunHooks& hooks)
        : request_(request), stop_(stop), listener_(listener), hooks_(hooks) {}

    RunResult run() {
        const Path path = request_.target, folder = path.parent_path();
        Value document = read_target(request_);
        if (!request_.text && is_resolved_configuration(path)) {
            // It names the directory where it was written, and a start that was only a default.
            if (request_.from) document.section("time").erase("start");
            if (path.filename() == "config.yaml" && std::filesystem::exists(folder / "checkpoints"))
                set_directory(document, folder / "");
        }
        return run_in_named_directory(std::move(document), folder);
    }

    RunResult resume() {
        const Path target = request_.target;
        if (!std::filesystem::is_directory(target))
            throw InputError(fmt::format("{} is not a run directory", target.string()));
        if (is_sweep_directory(target))
            throw InputError(
                fmt::format("{} holds a sweep; to continue it, repeat its 'dapple sweep' command", target.string()));
        if (std::error_code ignored;
            request_.output && !std::filesystem::equivalent(*request_.output, target, ignored)) {
            if (!request_.from) throw InputError("resume continues a run where it is; copy it first, or use --from");
            return run_in_named_directory(stored_document(inspect_run(target, listener_)), target);
        }
        RunDirectory directory(target, listener_);
        const std::optional<EarlierRun> earlier = directory.find_earlier_run();
        Value document = stored_document(earlier);
        if (request_.fresh && !request_.from && earlier->checkpoint &&
            !earlier->checkpoint->header.ancestor.path.empty()) {
            throw InputError("this run started from a checkpoint; to start it again, name that with --from");
        }
        set_directory(document, target);
        if (std::error_code ignored; !std::filesystem::equivalent(apply_request(document, request_), target, ignored)) {
            throw InputError("resume continues a run where it is, so output.directory cannot be set");
        }
        return execute(std::move(document), target, directory, request_.fresh ? std::nullopt : earlier);
    }

private:
    [[nodiscard]] Value stored_document(const std::optional<EarlierRun>& earlier) const {
        if (!earlier) throw InputError(fmt::format("{} holds no run to resume", request_.target));
        if (const Path shown = Path(request_.target) / "config.yaml"; is_resolved_configuration(shown)) {
            if (!read_start(shown, std::filesystem::file_size(shown)).ends_with(earlier->configuration)) {
                listener_.warn(
                    fmt::format("{} differs from the checkpoint's configuration, which resume takes. To take the file: "
                                "dapple run {}",
                                shown.string(), as_argument(shown)));
            }
        }
        Value document = parse_yaml(earlier->configuration, earlier->configuration_source);
        if (!request_.from) return document;
        // A new run takes its own defaults.
        document.section("time").erase("start");
        for (const char* name : {"output", "diagnostics"}) {
            Value* section = document.find(name);
            const Value* every = section == nullptr ? nullptr : section->find("every");
            if (every != nullptr && earlier->checkpoint &&
                every->text == default_cadence(document.section("time").find("dt") == nullptr,
                                               earlier->checkpoint->header.default_interval)) {
                section->erase("every");
            }
        }
        return document;
    }

    RunResult run_in_named_directory(Value document, const Path& folder) {
        RunDirectory directory(apply_request(document, request_), listener_);
        return execute(std::move(document), folder, directory,
                       request_.fresh ? std::nullopt : directory.find_earlier_run());
    }

    RunResult execute(Value document, const Path& folder, RunDirectory& directory,
                      const std::optional<EarlierRun>& earlier) {
        StartingPoint start = find_starting_point(std::move(document), {{folder}}, directory, earlier, request_.from);
        hooks_.after_reading(start.configuration);
        const DeviceRequest devices = requested_devices(request_, start.configuration);
        RunResult result{directory.shown(), start.configuration, start.step(), start.step(), 0, {true}};
        if (start.own && start.is_finished()) {
            warn_of_unapplied_outputs(start, listener_);
            result.time = start.own->header.time;
            result.step_count = stored_step_count(start);
            return result;
        }
        const auto work = [&] { place_and_run(start, devices, directory, earlier && !earlier->checkpoint, result); };
        hooks_.transport().ranks() > 1 ? work() : on_fit_devices(devices, listener_, work);
        return result;
    }

    void place_and_run(StartingPoint& start, const DeviceRequest& devices, RunDirectory& directory,
                       bool repeats_a_start, RunResult& result) {
        const Placement& placement = result.placement.emplace(
            place_on_ranks(start.configuration.problem, devices, hooks_.machines(), listener_));
        announce(start, placement, listener_);
        hooks_.after_placing(start.configuration, placement);
        constexpr std::size_t buffers = 3;
        SlowWorkNote slow(listener_, building_kernels);
        RunController controller(start, placement, stop_, buffers, hooks_.transport());
        slow.end();
        hooks_.after_starting();
        const Simulation& simulation = controller.simulation();
        if (simulation.links().links > 0) listener_.note("exchanges go " + simulation.links().describe());
        const Step first = simulation.step_count();
        if (repeats_a_start) listener_.warn("the earlier run has no checkpoint, so this one starts from the beginning");
        controller.open(directory, request_.fresh);
        result.outcome = controller.run();
        result.step = simulation.step(), result.step_count = simulation.step_count(), result.time = simulation.time();
        result.steps_taken = result.step_count - first;
    }

    const RunRequest& request_;
    StopControl& stop_;
    Listener& listener_;
    RunHooks& hooks_;
};

}  // namespace

RunResult run(const RunRequest& request, StopControl& stop, Listener& listener, RunHooks& hooks) {
    return Invocation(request, stop, listener, hooks).run();
}

RunResult resume(const RunRequest& request, StopControl& stop, Listener& listener, RunHooks& hooks) {
    return Invocation(request, stop, listener, hooks).resume();
}

}  // namespace dapple
