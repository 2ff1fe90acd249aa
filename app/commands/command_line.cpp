#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "app/commands/commands.hpp"
#include "app/console.hpp"
#include "solver/support/errors.hpp"
#include "solver/support/files.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

using Command = ExitCode (*)(const Options&);

struct Usage {
    const char* name;
    Command command;
    const char* target;  ///< The argument that it needs, if any.
    const char* purpose;
    const char* examples;
    void (*add_options)(CLI::App&, Options&);
};

void add_nothing(CLI::App& /*command*/, Options& /*options*/) {}

void add_settings(CLI::App& command, Options& options) {
    command.add_option("--set", options.settings, "Change a key, as in time.end=2e4; the value is YAML; repeatable")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
}

void add_devices(CLI::App& command, Options& options) {
    command.add_option("--devices", options.devices, "auto, all, or indices such as 0,1 from 'dapple devices'")
        ->type_name("WHICH");
}

void add_configuration_options(CLI::App& command, Options& options) {
    add_settings(command, options);
    command.add_option("--output", options.output, "The run directory")->type_name("DIR");
    add_devices(command, options);
}

void add_run_options(CLI::App& command, Options& options) {
    add_configuration_options(command, options);
    command.add_option("--max-steps", options.max_steps, "Checkpoint and stop after so many steps")->type_name("N");
    command.add_option("--wall-time", options.wall_time, "Checkpoint and stop after so long, as in 23:50:00 or 15min")
        ->type_name("TIME");
    command.add_option("--stop-file", options.stop_file, "Checkpoint and stop when this file appears")
        ->type_name("PATH");
    command
        .add_option("--from", options.from,
                    "Take fields and time from a checkpoint, or from the newest of a run directory")
        ->type_name("PATH");
    command.add_flag("--fresh", options.fresh, "Move the directory's earlier run aside, and start again");
}

void add_sweep_options(CLI::App& command, Options& options) {
    command.add_option("--vary", options.variations, "Values A,B,C or FIRST:LAST:COUNT[:log] of a key; repeatable")
        ->type_name("KEY=VALUES")
        ->allow_extra_args(false)
        ->required();
    command.add_option("--show", options.show, "The species on the contact sheet")->type_name("NAME");
    command.add_flag("--chain", options.chain, "Start each member from the end of the one before");
    add_run_options(command, options);
}

void add_movie_options(CLI::App& command, Options& options) {
    command.add_option("--output", options.output, "The file to make, DIR/movie.gif by default")->type_name("FILE");
    command.add_option("--show", options.shown_fields, "A field to show, by default all; repeatable")
        ->type_name("NAME")
        ->allow_extra_args(false);
    command.add_option("--fps", options.frames_per_second, "Frames a second")->type_name("RATE");
}

void add_new_options(CLI::App& command, Options& options) {
    command.add_option("MODEL", options.target, "Without it, the models are listed")->type_name("NAME");
    command.add_option("--output", options.output, "The file to make, MODEL.yaml by default; - is standard output")
        ->type_name("FILE");
}

void add_converge_options(CLI::App& command, Options& options) {
    add_settings(command, options);
    add_devices(command, options);
    command.add_option("--tolerance", options.tolerance, "The error to aim for, as a share of each species' range")
        ->type_name("SHARE")
        ->capture_default_str();
}

void add_stability_options(CLI::App& command, Options& options) {
    add_settings(command, options);
    command.add_option("--count", options.eigenvalues, "Of the eigenvalues about a run's last state")
        ->type_name("N")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
    add_devices(command, options);
}

void add_branch_options(CLI::App& command, Options& options) {
    command.add_option("--vary", options.variations, "A parameter, and where it starts and ends")
        ->type_name("parameters.NAME=A:B")
        ->expected(1)
        ->required();
    command.add_option("--points", options.most_points, "The most on one branch")
        ->type_name("N")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
    command.add_option("--branches", options.most_branches, "The most to follow")
        ->type_name("N")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
    add_configuration_options(command, options);
    command.add_option("--wall-time", options.wall_time, "Stop after so long, as in 23:50:00 or 15min")
        ->type_name("TIME");
    command.add_flag("--fresh", options.fresh, "Move the directory's earlier branches aside, and start again");
}

void add_gradient_options(CLI::App& command, Options& options) {
    command.add_option("--of", options.of, "A column of diagnostics.values")->type_name("COLUMN")->required();
    command.add_option("--by", options.by, "Parameters, such as D,k; repeatable")
        ->type_name("NAMES")
        ->allow_extra_args(false)
        ->required();
    add_settings(command, options);
    add_devices(command, options);
}

void add_device_options(CLI::App& command, Options& options) {
    CLI::Option* test = command.add_flag("--test", options.tests_devices,
                                         "Compare their bits, and measure their links and scaling; about a minute");
    command.add_option("--devices", options.devices, "Those to test, such as 0,1; all by default")
        ->type_name("WHICH")
        ->needs(test);
}

/// In the order of a day's work.
constexpr auto usages = std::to_array<Usage>({
    {"new", new_command, nullptr, "List the shipped models, or write one out as a starting point",
     "  dapple new\n"
     "  dapple new gray-scott\n"
     "  dapple new brusselator --output model.yaml",
     add_new_options},
    {"check", check_command, "CONFIG", "Validate a configuration and print its plan",
     "  dapple check model.yaml\n"
     "  dapple check model.yaml --set 'domain.points=[1024, 1024]' --json",
     add_configuration_options},
    {"stability", stability_command, "CONFIG", "Find the waves that grow on uniform states, or on a run's last state",
     "  dapple stability model.yaml\n"
     "  dapple stability model.yaml --set parameters.B=6 --json\n"
     "  dapple stability runs/model --count 10",
     add_stability_options},
    {"converge", converge_command, "CONFIG", "Measure the errors of step and grid, and suggest both",
     "  dapple converge model.yaml\n"
     "  dapple converge model.yaml --set time.end=10 --tolerance 1e-4",
     add_converge_options},
    {"run", run_command, "CONFIG", "Start a run, or continue it from its newest checkpoint",
     "  dapple run model.yaml\n"
     "  dapple run model.yaml --set parameters.B=9 --output runs/stronger\n"
     "  dapple run model.yaml --fresh --wall-time 23:50:00",
     add_run_options},
    {"resume", resume_command, "DIR", "Continue a run with the configuration that it holds",
     "  dapple resume runs/model\n"
     "  dapple resume runs/model --set time.end=200",
     add_run_options},
    {"sweep", sweep_command, "CONFIG", "Run every combination of some values, side by side",
     "  dapple sweep model.yaml --vary parameters.B=6:10:9\n"
     "  dapple sweep model.yaml --vary parameters.A=2,3 --vary seed=1,2,3 --set time.end=10",
     add_sweep_options},
    {"movie", movie_command, "DIR", "Make an animated GIF of a run's frames, on one colour scale",
     "  dapple movie runs/model\n"
     "  dapple movie runs/model --show u --fps 10 --output talk.gif",
     add_movie_options},
    {"gradient", gradient_command, "CONFIG", "Find how a diagnostic at the end changes with the parameters",
     "  dapple gradient model.yaml --of mass --by A,B\n"
     "  dapple gradient model.yaml --of mass --by A --set time.end=10 --json",
     add_gradient_options},
    {"branch", branch_command, "CONFIG", "Follow steady states and their stability as a parameter changes",
     "  dapple branch model.yaml --vary parameters.B=6:10\n"
     "  dapple branch model.yaml --vary parameters.A=3:1 --branches 1 --output runs/falling",
     add_branch_options},
    {"info", info_command, "CHECKPOINT", "Verify and describe a checkpoint",
     "  dapple info runs/model/checkpoints/000000010000.h5", add_nothing},
    {"devices", devices_command, nullptr, "List the OpenCL devices, or test them together",
     "  dapple devices\n"
     "  dapple devices --test",
     add_device_options},
    {"schema", schema_command, nullptr, "Print the JSON Schema of configurations, for an editor's completion",
     "  dapple schema > dapple.schema.json", add_nothing},
});

void check_command_name(const std::string& name) {
    std::vector<std::string> commands(usages.size());
    std::ranges::transform(usages, commands.begin(), &Usage::name);
    if (name.starts_with('-') || std::find(commands.begin(), commands.end(), name) != commands.end()) return;
    const std::string suggestion = suggest_spelling(name, commands);
    throw InputError(
        fmt::format("unknown command '{}'{}", name, suggestion.empty() ? "; see 'dapple --help'" : suggestion));
}

}  // namespace

ExitCode dispatch(int argc, char** argv, Options& options) {
    CLI::App app("Dapple, a reaction-diffusion simulator", "dapple");
    app.set_version_flag("--version", "dapple " DAPPLE_VERSION);
    app.require_subcommand(1);
    app.footer(
        "Examples:\n"
        "  dapple new gray-scott\n"
        "  dapple run gray-scott.yaml\n"
        "  dapple run --help");
    Command chosen = nullptr;
    bool quiet = false;
    for (const Usage& usage : usages) {
        CLI::App& command = *app.add_subcommand(usage.name, usage.purpose);
        command.callback([&chosen, &usage] { chosen = usage.command; });
        command.footer(std::string("Examples:\n") + usage.examples);
        if (usage.target != nullptr) command.add_option(usage.target, options.target)->required()->type_name("PATH");
        command.add_flag("--json", options.json, "Print the result as JSON");
        command.add_flag("--quiet", quiet, "Print no progress, only warnings and errors");
        usage.add_options(command, options);
    }

    if (argc < 2) throw InputError("a command is needed\n" + app.help());
    check_command_name(argv[1]);
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return ExitCode::finished;
    } catch (const CLI::ParseError& error) {
        throw InputError(fmt::format("{}; --help lists the options", error.what()));
    }
    set_quiet(quiet);
    // A shell leaves ~ alone after '=', and in quotes.
    options.target = with_home(options.target);
    for (std::optional<std::string>* path : {&options.output, &options.from, &options.stop_file}) {
        if (*path) **path = with_home(**path);
    }
    return chosen(options);
}

}  // namespace dapple
