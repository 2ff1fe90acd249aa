#include "workflow/config/model_reader.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/builder/expansion.hpp"
#include "workflow/config/named_sections.hpp"
#include "workflow/config/series_section.hpp"
#include "workflow/config/wall_time.hpp"
#include "workflow/inputs/limits.hpp"

namespace dapple {
namespace {

OptionalText optional_text(Value& section, std::string_view key) {
    const Value* entry = section.find(key);
    return entry != nullptr ? std::optional(entry->source()) : std::nullopt;
}

std::vector<SourceText> texts_of(const std::vector<const Value*>& values) {
    std::vector<SourceText> texts;
    texts.reserve(values.size());
    for (const Value* value : values) texts.push_back(value->source());
    return texts;
}

std::vector<const Value*> one_per_axis(const Value& source, std::size_t dimensions) {
    std::vector<const Value*> items = source.items();
    if (items.size() != dimensions) {
        source.refuse(fmt::format("has {} value{}, but domain.points has {}; give one for each axis, as [a, b]",
                                  items.size(), items.size() == 1 ? "" : "s", dimensions));
    }
    return items;
}

Model::Domain read_domain(Value& section, const std::vector<AxisSpan>& like) {
    section.with_keys(
        {"size", "points", "origin", "boundary", "dealias", "shape", "symmetry", "method", "like", "compartments"});
    const Value& points = section.required("points");
    const std::size_t dimensions = points.items().size();
    if (dimensions < 1 || dimensions > 3) points.refuse(fmt::format("needs one to three counts, not {}", dimensions));
    Model::Domain domain;
    domain.points = texts_of(points.items());
    domain.size = texts_of(one_per_axis(section.required("size"), dimensions));
    const bool has_origin = section.find("origin") != nullptr;
    Value& origin = section.or_default_list("origin", std::vector<std::string>(dimensions, "0"));
    domain.shape = optional_text(section, "shape");
    if (Value* compartments = section.find("compartments")) {
        for (const Value& entry : compartments->entries()) domain.compartments.push_back(entry.source());
    }
    domain.symmetry = optional_text(section, "symmetry");
    domain.method = optional_text(section, "method");
    const Value& boundary =
        section.or_default("boundary", domain.symmetry && domain.symmetry->text != "none" ? "no-flux" : "periodic");
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
        const Value& kind = boundary.kind == Value::Kind::list ? *one_per_axis(boundary, dimensions)[axis] : boundary;
        if (kind.scalar() == "fixed")
            kind.refuse("a species is held at walls by its own key 'fixed'; the boundary is then no-flux");
        const std::size_t choice = kind.choice({"periodic", "no-flux", "outflow"});
        domain.topology.at(axis) = choice == 0 ? Topology::periodic : Topology::bounded;
        domain.has_outflow.at(axis) = choice == 2;
    }
    // A periodic axis has its first point at the origin.
    auto corner = origin.children.begin();
    for (std::size_t axis = 0; !has_origin && axis < like.size(); ++axis, ++corner) {
        if (const auto& start = like[axis].start)
            corner->text = fmt::format("{:.14g}", start->at(domain.topology.at(axis) == Topology::periodic ? 1 : 0));
    }
    domain.origin = texts_of(one_per_axis(origin, dimensions));
    domain.dealias = section.or_default("dealias", "none").source();
    return domain;
}

Model::Time read_time(Value& section, double default_start) {
    section.with_keys({"dt", "tolerance", "end", "steps", "start", "scheme", "reaction", "substeps", "stop_when"});
    if (section.find("dt") == nullptr) section.or_default("tolerance", "1e-4");
    section.or_default("start", fmt::format("{}", default_start));
    const OptionalText end = optional_text(section, "end");
    return {section.located(),
            section.required("start").source(),
            optional_text(section, "dt"),
            optional_text(section, "tolerance"),
            optional_text(section, "scheme"),
            optional_text(section, "reaction"),
            optional_text(section, "substeps"),
            end && end->text == "steady" ? end : std::nullopt};
}

Model::Conditions read_conditions(Value* entry, const Model::Domain& domain) {
    if (entry == nullptr) return {};
    std::vector<std::string> walls{"x", "y", "z", "shape"};
    for (const SourceText& compartment : domain.compartments) walls.push_back(compartment.key);
    Model::Conditions conditions{entry->located(), {}, optional_text(entry->with_keys(walls), "shape")};
    for (const Value& axis : entry->entries()) {
        if (axis.key == "shape") continue;
        if (axis.key != "x" && axis.key != "y" && axis.key != "z") {
            conditions.compartments.push_back(axis.source());
            continue;
        }
        const std::vector<const Value*> items = axis.items();
        if (items.size() != 2) axis.refuse("expected [low wall, high wall], each a formula, no-flux or outflow");
        conditions.axes.at(static_cast<std::size_t>(axis.key[0] - 'x')) = {axis.located(),
                                                                           {items[0]->source(), items[1]->source()}};
    }
    return conditions;
}

Model::Species read_species(Value& entry, const Model::Domain& domain, bool has_reactions) {
    if (entry.kind == Value::Kind::scalar) entry.refuse("expected 'rate:' and 'initial:' below the name");
    entry.with_keys({"rate", "solve", "initial", "linear", "fixed", "influx", "cutoff", "noise", "conserved_noise",
                     "kind", "compartment", "surface"});
    Model::Species species;
    species.entry = entry.located();
    species.initial = entry.or_default("initial", "0").source();
    if (const Value* equation = entry.find("solve")) {
        if (entry.find("rate") != nullptr) equation->refuse("a species has either a 'rate' or an equation to solve");
        species.set_equation(equation->source());
    } else {
        species.rate = has_reactions && entry.find("rate") == nullptr ? SourceText{"0", "rate", entry.path, entry.place}
                                                                      : entry.required("rate").source();
    }
    if (const Value* kind = entry.find("kind"))
        species.kind = static_cast<ValueKind>(kind->choice({"real", "complex", "vector"}));
    species.compartment = optional_text(entry, "compartment");
    species.surface = optional_text(entry, "surface");
    species.linear = optional_text(entry, "linear");
    species.cutoff = optional_text(entry, "cutoff");
    species.noise = optional_text(entry, "noise");
    species.conserved_noise = optional_text(entry, "conserved_noise");
    species.fixed = read_conditions(entry.find("fixed"), domain);
    species.influx = read_conditions(entry.find("influx"), domain);
    return species;
}

std::vector<Model::Event> read_events(Value& list) {
    if (list.kind == Value::Kind::map || list.kind == Value::Kind::scalar)
        list.refuse("expected a list, as in '- {at: 10, set: {u: 1}}'");
    if (list.children.size() > limits::events)
        list.refuse(fmt::format("over the limit of {}; 'every' repeats an event", limits::events));
    std::vector<Model::Event> events;
    std::size_t times = 0;
    for (Value& entry : list.children) {
        Model::Event& event = events.emplace_back();
        const Value& at = entry.with_keys({"at", "set", "every", "count"}).required("at");
        event.at = texts_of(at.items());
        if ((times += event.at.size()) > limits::event_times)
            at.refuse(
                fmt::format("over the limit of {} times in all events; 'every' repeats an event", limits::event_times));
        if (event.at.empty()) at.refuse("needs a time, or a list of times");
        if (const Value* every = entry.find("every")) event.every = simulated_interval(*every);
        event.count = optional_text(entry, "count");
        Value& set = entry.required("set");
        if (set.entries().empty()) set.refuse("names no species");
        for (const Value& value : set.entries()) event.set.push_back(value.source());
    }
    return events;
}

void read_observed(Value& document, Model& model) {
    std::vector<std::string> species;
    for (const Model::Species& own : model.species) {
        const std::string name = SubscriptedName(own.entry.key).name;
        if (std::ranges::count(species, name) == 0) species.push_back(name);
    }
    Value& output = document.section("output").with_keys(
        {"directory", "every", "at", "per_decade", "fields", "pictures", "ranges"});
    model.output_fields = texts_of(output.or_default_list("fields", species).items());
    if (model.output_fields.empty() && !species.empty())
        output.required("fields").refuse("is empty; 'every: never' writes no frames");
    Value* diagnostics = document.find("diagnostics");
    if (diagnostics == nullptr) return;
    for (const Value& entry : diagnostics->with_keys({"every", "at", "per_decade", "values", "spectrum", "tips"})
                                  .section("values")
                                  .entries()) {
        if (entry.key == "step" || entry.key == "time") entry.refuse("every row already has this column; rename it");
        if (entry.key.empty() || std::ranges::any_of(entry.key, [](char c) { return c >= 0 && c < ' '; }))
            entry.refuse("a column needs a name of one line");
        model.diagnostics.push_back(entry.source());
    }
    if (const Value* tips = diagnostics->find("tips")) {
        model.tips = texts_of(tips->items());
        if (model.tips.size() != 2)
            tips->refuse("expected two formulas that are both zero at a tip, such as [u - 0.5, v - 0.2]");
    }
    if (const Value* names = diagnostics->find("spectrum")) model.spectra = texts_of(names->items());
    for (const SourceText& name : model.spectra) {
        if (name.text == "step" || name.text == "time" || name.text == "wavenumber")
            name.refuse("spectrum.csv already has a column of this name");
    }
}

}  // namespace

Model read_model(Value& document, double default_start, const std::vector<AxisSpan>& like) {
    Model model;
    model.precision = document.or_default("precision", "double").choice({"single", "double"}) == 0 ? Precision::float32
                                                                                                   : Precision::float64;
    model.domain = read_domain(document.required("domain"), like);
    model.species_entry = document.required("species").located();
    if (Value* reactions = document.find("reactions")) model.reactions = read_reaction_section(*reactions);
    model.molecules = optional_text(document, "molecules");
    for (Value& entry : document.required("species").entries())
        model.species.push_back(read_species(entry, model.domain, !model.reactions.empty()));
    model.indices = read_index_section(document);
    if (Value* inputs = document.find("inputs")) {
        for (Value& entry : inputs->entries())
            (is_series_entry(entry) ? model.series : model.inputs).push_back(entry.located());
    }
    model.parameters = read_named(document, "parameters");
    model.definitions = read_named(document, "definitions");
    if (std::ranges::all_of(model.species, [](const Model::Species& own) { return own.right_side.has_value(); }) &&
        document.section("time").one_of({"end", "steps"}) == nullptr)
        document.section("time").or_default("steps", "0");
    model.time = read_time(document.required("time"), default_start);
    model.stop_when = optional_text(document.required("time"), "stop_when");
    if (Value* events = document.find("events")) model.events = read_events(*events);
    model.seed = document.or_default("seed", "0").source();
    read_observed(document, model);
    model.decomposition = document.or_default("decomposition", "transpose").source();
    model.halo_width = document.or_default("halo_width", "16").source();
    return model;
}

void forget_choices(Value& document) {
    Value* chosen = document.find("chosen");
    if (chosen == nullptr) return;
    for (const Value& entry : chosen->with_keys({"method", "scheme"}).entries()) {
        const std::string& name = entry.scalar();
        Value& section = document.section(entry.key == "method" ? "domain" : "time");
        if (const Value* named = section.find(entry.key);
            named != nullptr && named->text == name && !named->place.starts_with("--"))
            section.erase(entry.key);
    }
    document.erase("chosen");
}

void note_choices(Value& document, const Problem& problem) {
    const auto note = [&](Value& section, const char* key, const std::string& name) {
        if (section.find(key) != nullptr) return;
        section.or_default(key, name);
        document.section("chosen").entries();
        document.section("chosen").or_default(key, name);
    };
    note(document.section("domain"), "method", problem.numerics.method_name());
    Value& time = document.section("time");
    if (problem.numerics.splits_reaction) {
        time.or_default("reaction", "midpoint");
        time.or_default("substeps", "1");
    }
    note(time, "scheme", problem.numerics.scheme_name());
    // Where no state could bring the spectral method back, a scheme that serves only that has no use.
    if (!problem.numerics.is_method_open) time.section("scheme").text = problem.numerics.scheme_name();
}

}  // namespace dapple
