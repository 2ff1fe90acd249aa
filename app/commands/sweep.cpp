#include <fmt/format.h>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "app/commands/options.hpp"
#include "app/config/yaml_reader.hpp"
#include "app/console.hpp"
#include "app/kernel_cache.hpp"
#include "app/ranks/launch.hpp"
#include "app/run/descriptions.hpp"
#include "app/run/progress.hpp"
#include "app/sweep/dispatcher.hpp"
#include "app/sweep/summary.hpp"

namespace dapple {
namespace {

using Status = Standing::Status;

Sweep read_sweep(const Options& options) {
    Combinations members(options.variations);
    Value document = read_yaml_file(options.target);
    for (const Variation& variation : members.variations()) {
        if (Value* parameters = document.find("parameters"); parameters != nullptr && variation.key != "seed" &&
                                                             variation.key != "precision" &&
                                                             parameters->find(variation.key) != nullptr)
            throw InputError(fmt::format("--vary {0}: a parameter's key is parameters.{0}", variation.key));
        if (std::ranges::any_of(options.settings,
                                [&](const std::string& set) { return set.starts_with(variation.key + "="); }))
            warn(fmt::format("--vary replaces the value that --set gives {}", variation.key));
    }
    Path directory = apply_options(document, options).lexically_normal();
    if (!directory.has_filename()) directory = directory.parent_path();
    if (!options.output) directory += "-sweep";
    // Named, since GCC 12 destroys a nested aggregate twice when a later initialiser throws.
    Surroundings surroundings{{Path(options.target).parent_path()}};
    return {std::move(document), std::move(surroundings), options.from, std::move(members), SweepDirectory(directory)};
}

std::string choose_shown_species(const Problem& problem, const std::optional<std::string>& asked) {
    const std::vector<std::string> species = problem.species_names();
    const auto is_species = [&](const std::string& name) { return std::ranges::count(species, name) > 0; };
    if (asked && !is_species(*asked))
        throw InputError(
            fmt::format("--show: there is no species '{}'; there are {}", *asked, fmt::join(species, ", ")));
    const std::vector<std::string> fields = names_of(problem.output_fields);
    const auto first = std::ranges::find_if(fields, is_species);
    return asked.value_or(first == fields.end() ? species[0] : *first);
}

/// The settings that may change a plan's size. Seed and parameters reach kernels as data, though parameters also set
/// the reach of a halo.
std::vector<std::string> shaping_settings(std::vector<std::string> settings, const Problem& problem) {
    std::erase_if(settings, [&](const std::string& setting) {
        return setting.starts_with("seed=") || (setting.starts_with("parameters.") && !problem.halo_width);
    });
    return settings;
}

/// Members read their sources as they start, which is after --fresh has moved the earlier ones.
void check_sources_stay(const Sweep& sweep, const Configuration& configuration) {
    std::vector<Path> sources;
    if (sweep.from) sources.push_back(*sweep.from);
    for (const InputSource& source : configuration.input_sources) sources.push_back(source.path);
    for (const Path& source : sources) {
        if (!is_within(source, sweep.directory.path() / "members")) continue;
        throw InputError(
            fmt::format("--fresh would move {} aside, which the sweep reads; copy it elsewhere first, or name a new "
                        "directory with --output",
                        source.string()));
    }
}

/// What the sweep needs to know of all its members before it starts one.
struct Survey {
    std::vector<Standing> standings;
    Precision precision = Precision::float32;
    DeviceRequest request;
    std::vector<DeviceInfo> devices;  ///< Listed only if a member is still to run.
    std::string shown_species;
};

/// Throws for the first member that is refused, so that a mistake in the last costs no hours.
Survey survey_members(const Sweep& sweep, const Options& options) {
    Survey survey;
    bool has_warned = false;
    std::set<std::pair<Index3, std::vector<std::string>>> placed;
    for (std::size_t number = 0; number < sweep.members.size(); ++number) {
        const auto in_member = [&](const std::exception& error) {
            return fmt::format("{}\nin the member with {}", error.what(),
                               fmt::join(sweep.members.settings(number), ", "));
        };
        try {
            const Member member(sweep, number, options.fresh);
            const Configuration& configuration = member.configuration();
            survey.standings.push_back(member.standing());
            if (options.fresh) check_sources_stay(sweep, configuration);
            if (member.start().is_finished() && !member.start().changed_outputs.empty() &&
                !std::exchange(has_warned, true)) {
                const Subject subject(sweep.members.name(number));
                warn_of_unapplied_outputs(member.start());
            }
            const Problem& problem = configuration.problem;
            if (problem.precision == Precision::float64) survey.precision = Precision::float64;
            if (number == 0) {
                announce_inputs(configuration);
                survey.request = requested_devices(options, configuration);
                survey.shown_species = choose_shown_species(problem, options.show);
            }
            if (member.standing().is_open() &&
                placed.emplace(problem.grid.points, shaping_settings(sweep.members.settings(number), problem)).second) {
                if (survey.devices.empty()) survey.devices = list_devices();
                place(problem, survey.request, survey.devices);
            }
        } catch (const ChangedProblem& error) {
            throw InputError(
                in_member(error) +
                (sweep.from ? "" : ". In a sweep, --from would start every member from that one checkpoint"));
        } catch (const InputError& error) {
            throw InputError(in_member(error));
        } catch (const DeviceError& error) {
            throw DeviceError(in_member(error));
        }
    }
    return survey;
}

ExitCode report(const Sweep& sweep, const std::vector<Standing>& standings, const Options& options,
                std::size_t largest_batch, double seconds) {
    const auto count = [&](Status status) { return std::ranges::count(standings, status, &Standing::status); };
    nlohmann::ordered_json counts;
    std::vector<std::string> phrases;
    for (const Status status :
         {Status::finished, Status::diverged, Status::refused, Status::stopped, Status::waiting}) {
        counts[Standing{status}.name()] = count(status);
        if (count(status) > 0) phrases.push_back(fmt::format("{} {}", count(status), Standing{status}.name()));
    }
    const bool is_open = std::ranges::any_of(standings, &Standing::is_open);
    const Path &directory = sweep.directory.path(), table = directory / "sweep.csv", sheet = directory / "sweep.png";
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
                    {"largest_batch", largest_batch}});
    }
    if (is_open) return ExitCode::stopped;

    return has_failures ? ExitCode::diverged : ExitCode::finished;
}

}  // namespace

ExitCode sweep_command(const Options& options) {
    if (ranks().ranks() > 1)
        throw InputError("a sweep runs in one process; give each node a sweep over its own values");
    StopControl stop = make_stop_control(options);
    ImmediateStop starting(static_cast<int>(ExitCode::stopped));
    const Stopwatch watch;
    Sweep sweep = read_sweep(options);
    Survey survey = survey_members(sweep, options);
    const auto open = std::ranges::count_if(survey.standings, &Standing::is_open);
    // A request that no device meets is refused while nothing has changed.
    if (open > 0) eligible_devices(survey.precision, survey.request, survey.devices);
    say(fmt::format("{} members, {} to run", sweep.members.size(), open));

    starting.end();
    if (options.fresh) sweep.directory.move_aside();
    sweep.directory.claim();
    const RestartOnCrash restart("--fresh");
    std::size_t largest_batch = 0;
    const auto run_open_members = [&] {
        const std::vector<DeviceInfo> devices = eligible_devices(survey.precision, survey.request, survey.devices);
        for (const DeviceInfo& device : devices) say("device " + describe_device(device));
        largest_batch = run_members(sweep, survey.standings, devices, stop);
    };
    try {
        if (open > 0) on_fit_devices(survey.request, run_open_members);
    } catch (const InputError& error) {
        // Every member was found sound, so a file has changed since.
        throw FileError(error.what());
    }
    write_summary(sweep, survey.standings, survey.shown_species);
    return report(sweep, survey.standings, options, largest_batch, watch.seconds());
}

}  // namespace dapple
