#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/commands/options.hpp"
#include "app/config/yaml_reader.hpp"
#include "app/console.hpp"
#include "app/kernel_cache.hpp"
#include "app/ranks/launch.hpp"
#include "app/ranks/team.hpp"
#include "app/run/descriptions.hpp"
#include "app/run/later_output.hpp"
#include "app/run/progress.hpp"
#include "app/run/provenance.hpp"
#include "app/run/run_loop.hpp"
#include "app/sweep/sweep_directory.hpp"

namespace dapple {
namespace {

using Json = nlohmann::ordered_json;

Json summary(const RunDirectory& directory, const Configuration& configuration, Step step, bool is_finished) {
    return {{"status", is_finished ? "finished" : "stopped"},
            {"step", step},
            {"time", configuration.problem.clock.time(step)},
            {"directory", directory.shown().string()},
            {"checkpoint", CheckpointStore(directory.shown() / "checkpoints").path_of(step).string()}};
}

std::string what_to_open(const RunDirectory& directory, const Configuration& configuration) {
    if (!configuration.frames.is_due(0)) return "The results are in " + directory.shown().string();
    const std::string frames = (directory.shown() / "fields.pvd").string();
    if (configuration.problem.grid.dimensions > 1) return fmt::format("Open {} in ParaView", frames);
    // ParaView's first view of a line is empty.
    return fmt::format("Open {} in a browser, or {} in ParaView with the filter Plot Over Line",
                       (directory.shown() / "report.html").string(), frames);
}

void announce(const StartingPoint& start, const Placement& placement, const Provenance& provenance) {
    const Problem& problem = start.configuration.problem;
    for (const Seat& seat : placement.seats) say("device " + describe_seat(seat, placement));
    if (const auto reason = explain_idle_seats(problem, placement)) warn(*reason);
    if (placement.plan.cut.shards > 1) say(describe_layout(problem, placement.plan));
    say(fmt::format("{} points, {} species, {} precision, {}, {}; {} steps to t = {:.12g}",
                    describe_points(problem.grid), problem.species.size(), precision_name(problem.precision),
                    problem.scheme_name(), describe_route(placement.plan), start.configuration.end,
                    problem.clock.time(start.configuration.end)));
    announce_inputs(start.configuration);
    if (start.borrowed) {
        say(fmt::format("starting from the fields of {}, at t = {:.12g}", start.borrowed->path.string(),
                        problem.clock.start));
    }
    if (!start.own) return;
    const CheckpointHeader& header = start.own->header;
    say(fmt::format("continuing from {}, at t = {:.12g}", start.own->path.string(), header.time));
    warn_of_changes(header.provenance, provenance);
}

void report(const Options& options, const RunDirectory& directory, const StartingPoint& start,
            const Placement& placement, Step step, const Outcome& outcome, const StopControl& stop) {
    const Configuration& configuration = start.configuration;
    const std::string position =
        fmt::format("at t = {:.12g}, after {} steps in {}", configuration.problem.clock.time(step), step - start.step(),
                    format_duration(outcome.stepping_seconds));
    say(outcome.is_finished ? fmt::format("finished {}. {}", position, what_to_open(directory, configuration))
                            : fmt::format("stopped by {} {}. To go on: dapple resume {}", stop.reason(), position,
                                          as_argument(directory.shown())));
    if (!options.json) return;
    Json data = summary(directory, configuration, step, outcome.is_finished);
    data.update({{"device", placement.seats[0].device.name},
                 {"gpu", placement.seats[0].device.is_gpu},
                 {"contexts", placement.seats.size()},
                 {"shards", placement.plan.cut.shards},
                 {"route", describe_route(placement.plan)},
                 {"steps_taken", step - start.step()},
                 {"stepping_seconds", outcome.stepping_seconds}});
    print_json(data);
}

/// One invocation of run or resume. Nothing on disk changes until the engine holds all its memory and its state.
class Invocation {
public:
    explicit Invocation(Options options) : options_(std::move(options)), stop_(make_stop_control(options_)) {}

    ExitCode run() {
        const Path path = options_.target, folder = path.parent_path();
        Value document = read_yaml_file(path);
        if (is_resolved_configuration(path)) {
            // It names the directory where it was written, and a start that was only a default.
            if (options_.from) document.section("time").erase("start");
            if (path.filename() == "config.yaml" && std::filesystem::exists(folder / "checkpoints"))
                set_directory(document, folder / "");
        }
        return run_in_named_directory(std::move(document), folder);
    }

    ExitCode resume() {
        const Path target = options_.target;
        if (!std::filesystem::is_directory(target))
            throw InputError(fmt::format("{} is not a run directory", target.string()));
        if (SweepDirectory::is_one(target))
            throw InputError(
                fmt::format("{} holds a sweep; to continue it, repeat its 'dapple sweep' command", target.string()));
        if (std::error_code ignored;
            options_.output && !std::filesystem::equivalent(*options_.output, target, ignored)) {
            if (!options_.from) throw InputError("resume continues a run where it is; copy it first, or use --from");
            return run_in_named_directory(stored_document(inspect_run(target)), target);
        }
        RunDirectory directory(target);
        const std::optional<EarlierRun> earlier = directory.find_earlier_run();
        Value document = stored_document(earlier);
        if (options_.fresh && !options_.from && earlier->checkpoint &&
            !earlier->checkpoint->header.ancestor.path.empty()) {
            throw InputError("this run started from a checkpoint; to start it again, name that with --from");
        }
        set_directory(document, target);
        if (std::error_code ignored; !std::filesystem::equivalent(apply_options(document, options_), target, ignored)) {
            throw InputError("resume continues a run where it is, so output.directory cannot be set");
        }
        return execute(std::move(document), target, directory, options_.fresh ? std::nullopt : earlier);
    }

private:
    [[nodiscard]] Value stored_document(const std::optional<EarlierRun>& earlier) const {
        if (!earlier) throw InputError(fmt::format("{} holds no run to resume", options_.target));
        if (const Path shown = Path(options_.target) / "config.yaml"; is_resolved_configuration(shown)) {
            if (!read_start(shown, std::filesystem::file_size(shown)).ends_with(earlier->configuration)) {
                warn(
                    fmt::format("{} differs from the checkpoint's configuration, which resume takes. To take the file: "
                                "dapple run {}",
                                shown.string(), as_argument(shown)));
            }
        }
        Value document = parse_yaml(earlier->configuration, earlier->configuration_source);
        if (!options_.from) return document;
        // A new run takes its own defaults.
        document.section("time").erase("start");
        for (const char* name : {"output", "diagnostics"}) {
            Value* section = document.find(name);
            const Value* every = section == nullptr ? nullptr : section->find("every");
            if (every != nullptr && earlier->checkpoint &&
                every->text == fmt::format("{} steps", earlier->checkpoint->header.default_interval)) {
                section->erase("every");
            }
        }
        return document;
    }

    ExitCode run_in_named_directory(Value document, const Path& folder) {
        RunDirectory directory(apply_options(document, options_));
        return execute(std::move(document), folder, directory,
                       options_.fresh ? std::nullopt : directory.find_earlier_run());
    }

    ExitCode execute(Value document, const Path& folder, RunDirectory& directory,
                     const std::optional<EarlierRun>& earlier) {
        StartingPoint start = find_starting_point(std::move(document), {{folder}}, directory, earlier, options_.from);
        agree_on_problem(start.configuration);
        const Configuration& configuration = start.configuration;
        const DeviceRequest request = requested_devices(options_, configuration);
        if (start.is_finished()) {
            warn_of_unapplied_outputs(start);
            say(fmt::format("already finished at t = {:.12g}. {}", start.own->header.time,
                            what_to_open(directory, configuration)));
            if (options_.json) print_json(summary(directory, configuration, start.step(), true));
            return ExitCode::finished;
        }

        ExitCode code{};
        on_fit_devices(request,
                       [&] { code = place_and_run(start, request, directory, earlier && !earlier->checkpoint); });
        return code;
    }

    ExitCode place_and_run(StartingPoint& start, const DeviceRequest& request, RunDirectory& directory,
                           bool repeats_a_start) {
        const Configuration& configuration = start.configuration;
        const Placement placement = place_on_ranks(configuration.problem, request, survey_machines());
        const Provenance provenance = provenance_of(configuration.problem, placement);
        announce(start, placement, provenance);
        enlist(configuration, placement);
        std::optional<RestartOnCrash> restart(std::in_place);
        Engine engine(configuration.problem, placement.plan, placement.seats, ranks());
        // One slab can fill while a frame and a checkpoint of the same step are written.
        const std::vector slabs{engine.allocate_slab(), engine.allocate_slab(), engine.allocate_slab()};
        load_state(engine, start, placement.plan, slabs[0]);

        starting_.end();
        restart.reset();
        if (repeats_a_start) warn("the earlier run has no checkpoint, so this one starts from the beginning");
        options_.fresh ? directory.move_aside() : keep_later_output(directory, start);
        directory.claim();
        Recorder recorder(engine, placement.plan, start, directory, provenance, slabs);
        const Outcome outcome = run_loop(engine, configuration, recorder, stop_);
        report(options_, directory, start, placement, engine.step(), outcome, stop_);
        return outcome.is_finished ? ExitCode::finished : ExitCode::stopped;
    }

    Options options_;
    StopControl stop_;
    ImmediateStop starting_{static_cast<int>(ExitCode::stopped)};
};

}  // namespace

ExitCode run_command(const Options& options) { return Invocation(options).run(); }

ExitCode resume_command(const Options& options) { return Invocation(options).resume(); }

}  // namespace dapple
