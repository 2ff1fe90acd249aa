#include "workflow/config/configuration.hpp"

#include <fmt/format.h>

#include "solver/builder/problem_builder.hpp"
#include "solver/builder/time_reader.hpp"
#include "solver/model/identity.hpp"
#include "solver/model/limits.hpp"
#include "solver/stepping/switch_finder.hpp"
#include "solver/support/hash.hpp"
#include "solver/support/text.hpp"
#include "workflow/config/input_domain.hpp"
#include "workflow/config/model_reader.hpp"
#include "workflow/config/output_sections.hpp"
#include "workflow/config/yaml_writer.hpp"

namespace dapple {
namespace {

void check_top_level(Value& document) {
    if (document.kind == Value::Kind::empty) document.refuse("the configuration is empty");
    document.with_keys({"parameters", "definitions", "species", "domain",  "time",       "precision",   "seed",
                        "devices",    "inputs",      "events",  "output",  "checkpoint", "diagnostics", "decomposition",
                        "halo_width", "links",       "chosen",  "indices", "reactions",  "molecules"});
}

Step read_end(Value& time, FormulaReader& formulas, Clock& clock) {
    const Value* end = time.one_of({"end", "steps"});
    if (end == nullptr) time.refuse("'end' or 'steps' is missing");
    if (end->key == "end" && end->scalar() == "steady") return name_of_duration(limits::steady_time);
    if (end->key == "end" && (end->scalar() == "steady-state" || end->scalar() == "steady state"))
        end->refuse("write 'steady'");
    if (end->key == "end") return TimeReader(formulas, clock).step_at(end->source());
    const Step steps = formulas.integer(end->source(), 0, limits::steps);
    if (clock.is_automatic && steps > 0) end->refuse("a count of steps needs time.dt; without it, give time.end");
    return steps;
}

Step default_interval(const Clock& clock, Step end) {
    constexpr Step default_frames = 20;
    if (!clock.is_automatic) return std::max<Step>(1, end / default_frames);
    // Rounded up, so that no frame falls just short of the end.
    const double interval = end == 0 ? 1 : (clock.time(end) - clock.start) / default_frames;
    const Step name = name_of_duration(interval);
    return duration_named(name) < interval * (1 - 1e-14) ? name_of_duration(interval * (1 + 1e-9)) : name;
}

/// The first few are located now, so that most of those that cannot be are refused before anything is written.
void try_switches(const Problem& problem, double end, const Value& species) {
    constexpr int tried = 200;
    SwitchFinder finder(problem);
    std::optional<double> time = problem.clock.start;
    try {
        for (int count = 0; count < tried && time && *time < end; ++count)
            time = finder.next(*time + finder.margin(*time), end);
    } catch (const InputError& error) {
        species.refuse(error.what());
    }
}

void check_events(const Problem& problem, double end, const Value& events) {
    try {
        check_repeats(problem, problem.clock.start, end,
                      problem.stop_condition ? limits::open_ended_event_repeats : limits::event_repeats);
    } catch (const InputError& error) {
        events.refuse(error.what());
    }
}

}  // namespace

std::string default_cadence(bool is_automatic, Step interval) {
    return is_automatic ? fmt::format("{}", duration_named(interval)) : fmt::format("{} steps", interval);
}

Path configured_directory(Value& document, const Path& configuration_path) {
    check_top_level(document);
    const Value& directory =
        document.section("output").or_default("directory", (Path("runs") / configuration_path.stem()).string());
    if (directory.scalar().empty() || directory.text.find('\0') != std::string::npos) directory.refuse("is not a path");
    return with_home(directory.text);
}

void set_directory(Value& document, const Path& directory) {
    Value& entry = document.section("output").section("directory");
    entry.kind = Value::Kind::scalar;
    entry.text = directory.empty() ? "." : directory.string();
}

Configuration read_configuration(Value document, const ReadingContext& context) {
    check_top_level(document);
    forget_choices(document);
    Configuration configuration;
    const std::vector<AxisSpan> like = follow_input(document, context.inputs);
    split_vector_inputs(document, context.inputs);
    ProblemBuilder builder(read_model(document, context.start_time, like));
    Problem& problem = builder.problem();
    configuration.end = read_end(document.section("time"), builder.formulas(), problem.clock);
    Value written_inputs;
    if (Value* inputs = document.find("inputs")) {
        written_inputs = *inputs;
        configuration.input_sources = read_inputs(*inputs, context.inputs, builder.formulas(), problem);
    }
    try {
        problem.check_series_reach(problem.clock.time(configuration.end));
    } catch (const InputError& error) {
        document.section("inputs").refuse(error.what());
    }
    try {
        builder.build(context.earlier.value_or(EarlierNumerics{}));
    } catch (const InputError& error) {
        const std::string advice = advise_raw(std::move(written_inputs), context.inputs, builder.formulas(), problem);
        if (advice.empty()) throw;
        throw InputError(error.what() + advice);
    }
    if (const Value* events = document.find("events"); events != nullptr && !context.earlier)
        check_events(problem, problem.clock.time(configuration.end), *events);
    try_switches(problem, problem.clock.time(configuration.end), document.section("species"));
    configuration.meanings = builder.meanings();
    for (const Input& input : problem.inputs) configuration.meanings["inputs." + input.name] = input_hash(input);
    for (const SeriesInput& input : problem.series)
        configuration.meanings["inputs." + input.name] = hash_text(input.checksum);
    // It is no output, so a run may go on under another. A double holds its hash.
    if (const auto stop = configuration.meanings.extract("time.stop_when"))
        configuration.stop_meaning = {static_cast<double>(stop.mapped() >> 11U)};
    if (problem.seeks_steady_state) configuration.stop_meaning.push_back(0);
    configuration.devices = read_device_request(document.or_default("devices", "auto"));
    configuration.devices.links =
        static_cast<LinkChoice>(document.or_default("links", "auto").choice({"auto", "direct", "host"}));
    configuration.default_interval =
        problem.seeks_steady_state
            ? configuration.end
            : context.default_interval.value_or(default_interval(problem.clock, configuration.end));
    read_schedules(document, builder.formulas(), problem, configuration);
    note_choices(document, problem);  // last, where a second reading puts them too
    configuration.problem = std::move(problem);
    configuration.resolved = to_yaml(document);
    return configuration;
}

}  // namespace dapple
