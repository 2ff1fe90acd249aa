#include "app/config/output_sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/config/limits.hpp"
#include "app/config/times.hpp"
#include "solver/model/identity.hpp"
#include "solver/text.hpp"

namespace dapple {
namespace {

const Value* find_cadence(Value& section) { return section.one_of({"every", "at", "per_decade"}); }

bool is_never(const Value& cadence) { return cadence.key == "every" && cadence.scalar() == "never"; }

/// The first and the last step belong to every schedule but `never`.
Schedule read_schedule(Value& section, TimeReader& times, const Configuration& configuration) {
    const Value* cadence = find_cadence(section);
    if (cadence == nullptr)
        cadence = &section.or_default("every", fmt::format("{} steps", configuration.default_interval));
    if (is_never(*cadence)) return {};
    Schedule schedule;
    if (cadence->key == "every") schedule.every = times.interval(*cadence);
    if (cadence->key == "at") schedule.steps = times.nearest_steps(*cadence);
    if (cadence->key == "per_decade") schedule.steps = times.steps_per_decade(*cadence, configuration.end);
    std::set<Step> steps(schedule.steps.begin(), schedule.steps.end());
    steps.insert({0, configuration.end});
    schedule.steps.assign(steps.begin(), steps.end());
    return schedule;
}

void check_probes(const SourcedFormula& formula, const FormulaReader& formulas, const Problem& problem) {
    const Grid& grid = problem.grid;
    for (const NodeId id : problem.graph.walk({formula.root()})) {
        if (problem.graph[id].op != Op::at) continue;
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
            const Node& coordinate = problem.graph[problem.graph[id].operands[axis + 1]];
            if (coordinate.is_field) formulas.refuse(formula, id, "each coordinate of at() must be one number");
            constexpr double slack = 1e-12;
            const double low = grid.origin.at(axis), share = (coordinate.value - low) / grid.size.at(axis);
            if (!coordinate.is_constant() || (share >= -slack && share <= 1 + slack)) continue;
            formulas.refuse(formula, id,
                            fmt::format("{} = {} is outside the domain, which spans {} to {}", axis_name(axis),
                                        coordinate.value, low, low + grid.size.at(axis)));
        }
    }
}

/// The reductions stay, for the host to finish.
NodeId read_observed(const Value& source, const std::string& key, FormulaReader& formulas,
                     Configuration& configuration) {
    const SourcedFormula formula = formulas.read_for_kernels(source, Place::output);
    check_probes(formula, formulas, configuration.problem);
    configuration.meanings[key] = meaning_hash(configuration.problem, formula.root());
    NodeId resolved = 0;
    formulas.at_source(formula, [&] { resolved = formulas.derivatives().observed(formula.root()); });
    return resolved;
}

std::vector<NamedFormula> read_names(const Value& list, const Scope& scope,
                                     const std::function<NodeId(const Value&)>& read) {
    const std::vector<const Value*> items = list.items();
    if (items.size() > limits::output_fields) list.refuse(fmt::format("over the limit of {}", limits::output_fields));
    std::set<std::string> listed;
    std::vector<NamedFormula> fields;
    for (const Value* item : items) {
        if (!scope.names.contains(item->scalar())) {
            std::vector<std::string> known;
            for (const auto& entry : scope.names) known.push_back(entry.first);
            item->refuse(
                fmt::format("'{}' is no species or definition{}", item->text, suggest_spelling(item->text, known)));
        }
        if (!listed.insert(item->text).second) item->refuse(fmt::format("'{}' is listed twice", item->text));
        fields.push_back({item->text, read(*item)});
    }
    return fields;
}

void read_columns(Value& values, FormulaReader& formulas, Configuration& configuration) {
    Problem& problem = configuration.problem;
    for (const Value& entry : values.entries()) {
        if (entry.key == "step" || entry.key == "time") entry.refuse("every row already has this column; rename it");
        if (entry.key.empty() ||
            std::any_of(entry.key.begin(), entry.key.end(), [](char c) { return c >= 0 && c < ' '; })) {
            entry.refuse("a column needs a name of one line");
        }
        const NodeId column = read_observed(entry, "diagnostics.values." + entry.key, formulas, configuration);
        if (problem.graph[column].is_field) {
            entry.refuse_at(0,
                            "this is a field, and a column needs one number; take its mean(), integral(), "
                            "minimum(), maximum() or at()");
        }
        problem.diagnostics.push_back({entry.key, column});
    }
}

CheckpointSettings read_checkpoints(Value& section, FormulaReader& formulas, TimeReader& times) {
    section.with_keys({"every", "keep", "at"});
    CheckpointSettings settings;
    const Value& every = section.or_default("every", "15 min");
    settings.every_seconds = parse_wall_time(every.scalar());
    if (settings.every_seconds == 0) every.refuse("an interval must be positive");
    if (!settings.every_seconds && !is_never(every)) settings.schedule.every = times.interval(every);
    settings.keep = static_cast<std::size_t>(formulas.integer(section.or_default("keep", "2"), 1, limits::steps));
    if (const Value* at = section.find("at")) settings.schedule.steps = times.nearest_steps(*at);
    return settings;
}

}  // namespace

void read_outputs(Value& document, FormulaReader& formulas, Configuration& configuration) {
    Problem& problem = configuration.problem;
    TimeReader times(formulas, problem.clock);

    Value& output = document.section("output");
    output.with_keys({"directory", "every", "at", "per_decade", "fields", "pictures"});
    configuration.frames = read_schedule(output, times, configuration);
    const Value& fields = output.or_default_list("fields", problem.species_names());
    problem.output_fields = read_names(fields, formulas.scope(), [&](const Value& name) {
        return read_observed(name, "output.fields." + name.text, formulas, configuration);
    });
    if (problem.output_fields.empty()) fields.refuse("is empty; 'every: never' writes no frames");
    configuration.has_pictures = output.or_default("pictures", "true").choice({"true", "false"}) == 0;

    if (Value* diagnostics = document.find("diagnostics")) {
        diagnostics->with_keys({"every", "at", "per_decade", "values", "spectrum"});
        if (find_cadence(*diagnostics) == nullptr && !is_never(*find_cadence(output))) {
            diagnostics->children.push_front(*find_cadence(output));
        }
        const Schedule rows = read_schedule(*diagnostics, times, configuration);
        read_columns(diagnostics->section("values"), formulas, configuration);
        if (const Value* names = diagnostics->find("spectrum")) {
            problem.spectra = read_names(*names, formulas.scope(), [&](const Value& name) {
                if (name.text == "step" || name.text == "time" || name.text == "wavenumber")
                    name.refuse("spectrum.csv already has a column of this name");
                configuration.meanings["diagnostics.spectrum." + name.text] =
                    meaning_hash(problem, formulas.scope().names.at(name.text));
                return formulas.read_field(name, Place::rate);
            });
        }
        if (!problem.diagnostics.empty() || !problem.spectra.empty()) configuration.rows = rows;
    }
    configuration.checkpoints = read_checkpoints(document.section("checkpoint"), formulas, times);
}

}  // namespace dapple
