#include "workflow/config/output_sections.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <set>
#include "solver/builder/time_reader.hpp"
#include "solver/support/text.hpp"
#include "workflow/config/wall_time.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/inputs/limits.hpp"

namespace dapple {
namespace {

const Value* find_cadence(Value& section) { return section.one_of({"every", "at", "per_decade"}); }

bool is_never(const Value& cadence) { return cadence.key == "every" && cadence.scalar() == "never"; }

class ScheduleReader {
public:
    ScheduleReader(FormulaReader& formulas, Clock& clock, const Configuration& configuration)
        : formulas_(formulas), clock_(clock), configuration_(configuration) {}

    /// The first and the last step belong to every schedule but `never`.
    Schedule read(Value& section) {
        const Value* cadence = find_cadence(section);
        if (cadence == nullptr)
            cadence =
                &section.or_default("every", default_cadence(clock_.is_automatic, configuration_.default_interval));
        if (is_never(*cadence)) return {};
        std::set<Step> steps = cadence->key == "at"           ? nearest_steps(*cadence)
                               : cadence->key == "per_decade" ? steps_per_decade(*cadence)
                                                              : std::set<Step>{};
        steps.insert({0, configuration_.end});
        return {cadence->key == "every" ? interval(*cadence) : 0, {steps.begin(), steps.end()}, clock_};
    }

    CheckpointSettings read_checkpoints(Value& section) {
        section.with_keys({"every", "keep", "at"});
        CheckpointSettings settings;
        const Value& every = section.or_default("every", "15 min");
        settings.every_seconds = parse_wall_time(every.scalar());
        if (settings.every_seconds == 0) every.refuse("an interval must be positive");
        if (!settings.every_seconds && !is_never(every)) settings.schedule.every = interval(every);
        settings.keep =
            static_cast<std::size_t>(formulas_.integer(section.or_default("keep", "2").source(), 1, limits::steps));
        if (const Value* at = section.find("at"))
            std::ranges::copy(nearest_steps(*at), std::back_inserter(settings.schedule.steps));
        settings.schedule.clock = clock_;
        return settings;
    }

private:
    [[nodiscard]] bool has_open_end() const { return configuration_.end == name_of_duration(limits::steady_time); }

    double interval(const Value& source) {
        const double every = TimeReader(formulas_, clock_).interval(simulated_interval(source));
        if (!clock_.is_automatic) return every;
        const double end = has_open_end() ? clock_.start : clock_.time(configuration_.end);
        if (every * clock_.dt < std::max(1e-9 * (end - clock_.start), 1e-13 * std::abs(end)))
            source.refuse("is too short for ten digits to tell the times apart");
        clock_.remember_period(every * clock_.dt);
        return every;
    }

    /// None before the start, or beyond any end.
    std::optional<Step> nearest_step(double time) {
        if (clock_.is_automatic)
            return time < clock_.start || time > 1e40 ? std::nullopt : std::optional(clock_.remember_time(time));
        const double step = std::round((time - clock_.start) / clock_.dt);
        return step < 0 || step > static_cast<double>(limits::steps) ? std::nullopt
                                                                     : std::optional(static_cast<Step>(step));
    }

    std::set<Step> nearest_steps(const Value& times) {
        std::set<Step> steps;
        for (const Value* item : times.items()) {
            const double time = formulas_.real(item->source());
            if (const std::optional<Step> step = nearest_step(time)) {
                steps.insert(*step);
            } else if (time < 0 && clock_.start == 0) {
                // A run that takes over from another may share its list, so earlier times are a mistake only from 0.
                item->refuse(fmt::format("{} is before the start, 0", time));
            }
        }
        return steps;
    }

    /// The steps nearest to the times 10^(k / count) after the start. Automatic steps have no first, so there they span
    /// six decades at most.
    std::set<Step> steps_per_decade(const Value& count) {
        const auto per_decade = static_cast<double>(formulas_.integer(count.source(), 1, limits::per_decade));
        const double end = clock_.time(configuration_.end);
        const double earliest = clock_.is_automatic
                                    ? std::max(clock_.start, has_open_end() ? 1e-3 : end / 1e6) * (1 - 1e-12)
                                    : std::max(clock_.start, 0.0) + clock_.dt / 2;
        std::set<Step> steps;
        if (earliest <= 0) return steps;
        for (auto k = static_cast<std::int64_t>(std::ceil(per_decade * std::log10(earliest)));; ++k) {
            const double time = std::pow(10, static_cast<double>(k) / per_decade);
            if (time > 2 * (end + clock_.dt) || clock_.nearest_step(time) > configuration_.end) break;
            if (const std::optional<Step> step = nearest_step(time)) steps.insert(*step);
        }
        return steps;
    }

    FormulaReader& formulas_;
    Clock& clock_;
    const Configuration& configuration_;
};

std::map<std::string, Bounds> read_ranges(Value& section, FormulaReader& formulas, const Problem& problem) {
    std::vector<std::string> fields = names_of(problem.output_fields);
    for (const Composite& whole : problem.composites) fields.push_back(whole.name);
    std::map<std::string, Bounds> ranges;
    for (const Value& entry : section.entries()) {
        if (std::ranges::count(fields, entry.key) == 0)
            entry.refuse("is no output field" + advice_among(entry.key, fields));
        const std::vector<const Value*> ends = entry.items();
        Bounds& range = ranges[entry.key];
        if (ends.size() == 2) range = {formulas.real(ends[0]->source()), formulas.real(ends[1]->source())};
        if (!(range.low < range.high)) entry.refuse("expected [low, high], with the low end first");
    }
    for (const Composite& whole : problem.composites) {
        if (!ranges.contains(whole.name)) continue;
        for (const std::string& part : whole.parts) ranges.emplace(part, ranges.at(whole.name));
    }
    return ranges;
}

}  // namespace

void read_schedules(Value& document, FormulaReader& formulas, Problem& problem, Configuration& configuration) {
    ScheduleReader schedules(formulas, problem.clock, configuration);
    Value& output = document.section("output");
    configuration.frames = schedules.read(output);
    configuration.has_pictures = read_boolean(output.or_default("pictures", "true"));

    if (document.find("diagnostics") != nullptr || problem.stop_condition) {
        Value& diagnostics = document.section("diagnostics");
        if (find_cadence(diagnostics) == nullptr && !is_never(*find_cadence(output)))
            diagnostics.children.push_front(*find_cadence(output));
        const Schedule rows = schedules.read(diagnostics);
        if (!problem.diagnostics.empty() || !problem.spectra.empty() || !problem.tips.empty() || problem.stop_condition)
            configuration.rows = rows;
        if (problem.stop_condition && rows.is_empty())
            find_cadence(diagnostics)->refuse("time.stop_when is tested at each row, so there must be rows");
        configuration.has_logarithmic_rows = find_cadence(diagnostics)->key == "per_decade";
    }
    if (Value* ranges = output.find("ranges")) configuration.picture_ranges = read_ranges(*ranges, formulas, problem);
    configuration.checkpoints = schedules.read_checkpoints(document.section("checkpoint"));
}

}  // namespace dapple
