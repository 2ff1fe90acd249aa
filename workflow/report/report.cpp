#include "workflow/report/report.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "workflow/config/yaml_reader.hpp"
#include "workflow/output/picture_series.hpp"
#include "workflow/report/html.hpp"
#include "workflow/report/sections.hpp"

namespace dapple {
namespace {

std::string table_row(std::string_view name, std::string_view text) {
    return fmt::format("<tr><th>{}</th><td><code>{}</code></td></tr>\n", escaped(name), escaped(text));
}

/// A value on one line, as YAML's flow style has it.
std::string inline_text(const Value& value) {
    if (value.kind == Value::Kind::scalar) return value.text;
    const bool is_map = value.kind == Value::Kind::map;
    std::vector<std::string> parts;
    for (const Value& child : value.children) parts.push_back((is_map ? child.key + ": " : "") + inline_text(child));
    return fmt::format("{}{}{}", is_map ? '{' : '[', fmt::join(parts, ", "), is_map ? '}' : ']');
}

/// As the user wrote them.
std::string equations_section(Value& document) {
    std::string rates, conditions;
    for (Value& species : document.required("species").entries()) {
        std::string rate = species.or_default("rate", "0").text;
        if (document.find("reactions") != nullptr) rate = rate == "0" ? "reactions" : rate + " + reactions";
        if (const Value* noise = species.find("noise")) rate += fmt::format(" + ({}) ξ", noise->text);
        if (const Value* noise = species.find("conserved_noise")) rate += fmt::format(" + div(({}) ξ)", noise->text);
        const Value* equation = species.find("solve");
        rates += equation != nullptr ? table_row(species.key + " solves", equation->text)
                                     : table_row(fmt::format("∂{}/∂t =", species.key), rate);
        for (const char* key : {"compartment", "surface", "initial", "fixed", "influx", "cutoff"}) {
            if (const Value* value = species.find(key))
                conditions += table_row(fmt::format("{} {}", key, species.key), inline_text(*value));
        }
    }
    for (const Value& entry : document.section("reactions").children)
        rates += table_row(entry.key.empty() ? "reaction" : entry.key, inline_text(entry));
    if (const Value* molecules = document.find("molecules")) rates += table_row("molecules", molecules->text);
    for (const char* section : {"definitions", "parameters", "inputs", "indices"}) {
        for (const Value& entry : document.section(section).children)
            rates += table_row(entry.key + " =", inline_text(entry));
    }
    for (const Value& event : document.section("events").children) conditions += table_row("event", inline_text(event));
    return fmt::format("<h2>Equations</h2>\n<table>\n{}{}</table>\n", rates, conditions);
}

std::string numerics_section(const ReportedRun& run) {
    std::vector<NumericsChange> periods{{run.times().low, run.configuration.problem.numerics}};
    for (const NumericsChange& change : run.changes) {
        if (change.time == periods.back().time) periods.pop_back();
        if (periods.empty() || !describe_change(periods.back().numerics, change).empty()) periods.push_back(change);
    }
    std::string rows;
    for (const auto& [time, own] : periods)
        rows += fmt::format("<tr><td>{:.6g}</td><td>{}</td><td>{}</td><td>{}; {}</td></tr>\n", time, own.method_name(),
                            own.scheme_name(), escaped(own.method_reason), escaped(own.scheme_reason));
    return fmt::format(
        "<h2>Method and scheme</h2>\n<table id=\"numerics\">\n"
        "<tr><th>from t</th><th>method</th><th>scheme</th><th>since</th></tr>\n{}</table>\n",
        rows);
}

std::string provenance_section(const ReportedRun& run, Value& document) {
    const Problem& problem = run.configuration.problem;
    std::string rows = table_row("domain", inline_text(document.required("domain"))) +
                       table_row("time", inline_text(document.required("time"))) +
                       table_row("precision", precision_name(problem.precision)) +
                       table_row("seed", document.required("seed").text);
    if (!run.ancestor.path.empty()) rows += table_row("started from", run.ancestor.path);
    rows += table_row("directory", run.directory.string()) +
            table_row("last run by", "Dapple " + run.provenance.version) + table_row("device", run.provenance.device) +
            table_row("driver", run.provenance.driver) +
            table_row("written", fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(std::time(nullptr))));
    return fmt::format(
        "<h2>Provenance</h2>\n<table>\n{}</table>\n"
        "<details><summary>The whole configuration</summary><pre>{}</pre></details>\n",
        rows, escaped(run.configuration.resolved));
}

}  // namespace

bool write_report(const ReportedRun& run, const std::function<bool()>& should_abandon) {
    if (should_abandon()) return false;
    Value document = parse_yaml(run.configuration.resolved, "config.yaml");
    const std::string name = run.directory.filename().string();
    const std::vector<Step> steps = pictured_steps(run.directory);
    std::string body = fmt::format("<h1>{}</h1>\n<p id=\"status\">{}</p>\n", escaped(name), escaped(run.status));
    if (run.reload_seconds > 0)
        body += fmt::format(
            "<p class=\"note\" id=\"follow\" data-seconds=\"{:.2f}\">This page follows the run, unless you play its "
            "pictures or look at an earlier one.</p>\n",
            run.reload_seconds);
    if (!run.warning.empty()) body += fmt::format("<p class=\"warning\">{}</p>\n", escaped(run.warning));
    const std::vector<std::function<std::string()>> sections{
        [&] { return slider_section(run, steps); },
        [&] { return space_time_section(run, steps); },
        [&] { return diagnostics_section(run, document, should_abandon); },
        [&] { return tips_section(run, should_abandon); },
        [&] { return spectrum_section(run, should_abandon); },
        [&] { return step_section(run); },
        [&] { return numerics_section(run); },
        [&] { return equations_section(document); },
        [&] { return provenance_section(run, document); },
    };
    for (const auto& section : sections) {
        body += section();
        if (should_abandon()) return false;
    }
    write_whole(run.directory / "report.html", whole_page(name + " - Dapple", body));
    sync_directory(run.directory);
    return true;
}

}  // namespace dapple
