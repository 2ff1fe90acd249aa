#include "app/config/model_sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "app/config/limits.hpp"
#include "app/config/times.hpp"
#include "solver/text.hpp"

namespace dapple {
namespace {

std::vector<const Value*> one_per_axis(const Value& source, std::size_t dimensions) {
    std::vector<const Value*> items = source.items();
    if (items.size() != dimensions) {
        source.refuse(fmt::format("has {} value{}, but domain.points has {}; give one for each axis, as [a, b]",
                                  items.size(), items.size() == 1 ? "" : "s", dimensions));
    }
    return items;
}

double positive(const Value& source, FormulaReader& formulas, Precision precision) {
    const double value = formulas.real(source);
    if (!std::isnormal(value) || value < 0) source.refuse(fmt::format("must be positive, not {}", value));
    constexpr double widest_in_single = 1e30;
    if (precision == Precision::float32 && std::max(value, 1 / value) > widest_in_single) {
        source.refuse(fmt::format("{} is outside the range of single precision; rescale, or use double", value));
    }
    return value;
}

/// Occurrences before the start belong to the run that this one took over from.
std::optional<Event> read_occurrences(Value& entry, FormulaReader& formulas, const Clock& clock) {
    TimeReader times(formulas, clock);
    const Value *every = entry.find("every"), *count = entry.find("count");
    Step left = count != nullptr ? formulas.integer(*count, 1, limits::steps) : every != nullptr ? never : 1;
    if (every == nullptr && left > 1) count->refuse("needs 'every' beside it");
    Event event;
    if (every != nullptr) event.every = times.interval(*every);
    Value at = entry.required("at");
    const double period = static_cast<double>(event.every) * clock.dt, first = formulas.real(at);
    if (const double missed = std::ceil((clock.start - 1e-6 * clock.dt - first) / period);
        missed > 0 && clock.start != 0) {
        if (missed >= static_cast<double>(left)) return std::nullopt;
        left -= static_cast<Step>(missed);
        at.text = fmt::format("{}", first + missed * period);
    }
    event.first = times.step_at(at);
    event.last = left > limits::steps / event.every ? limits::steps : event.first + (left - 1) * event.every;
    return event;
}

}  // namespace

std::size_t read_dimensions(Value& domain) {
    domain.with_keys({"size", "points", "origin", "boundary", "dealias"});
    const Value& points = domain.required("points");
    const std::size_t dimensions = points.items().size();
    if (dimensions < 1 || dimensions > 3) points.refuse(fmt::format("needs one to three counts, not {}", dimensions));
    return dimensions;
}

void read_domain(Value& domain, FormulaReader& formulas, Problem& problem) {
    Grid& grid = problem.grid;
    const auto points = domain.required("points").items();
    const auto size = one_per_axis(domain.required("size"), grid.dimensions);
    const auto origin =
        one_per_axis(domain.or_default_list("origin", std::vector<std::string>(grid.dimensions, "0")), grid.dimensions);
    double total = 1;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        grid.points.at(axis) = static_cast<std::size_t>(formulas.integer(*points[axis], 2, limits::axis_points));
        grid.size.at(axis) = positive(*size[axis], formulas, problem.precision);
        grid.origin.at(axis) = formulas.real(*origin[axis]) + 0.0;  // never -0
        if (constexpr double farthest = 1000;
            problem.precision == Precision::float32 && std::abs(grid.origin.at(axis)) > farthest * grid.size.at(axis)) {
            origin[axis]->refuse(
                "single precision cannot tell the points apart so far from 0; shift the domain, or use double");
        }
        total *= static_cast<double>(grid.points.at(axis));
    }
    if (total > limits::grid_points) {
        points[0]->refuse(fmt::format("{:g} points are over the limit of {:g}", total, limits::grid_points));
    }
    const Value& boundary = domain.or_default("boundary", "periodic");
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const Value& kind =
            boundary.kind == Value::Kind::list ? *one_per_axis(boundary, grid.dimensions)[axis] : boundary;
        if (kind.scalar() == "fixed")
            kind.refuse("a species is held at walls by its own key 'fixed'; the boundary is then no-flux");
        grid.is_walled.at(axis) = kind.choice({"periodic", "no-flux"}) == 1;
    }
    problem.dealias =
        std::array{1.0, 2.0 / 3, 0.5}.at(domain.or_default("dealias", "none").choice({"none", "2/3", "1/2"}));
}

Step read_time(Value& time, FormulaReader& formulas, Problem& problem, double default_start) {
    time.with_keys({"dt", "end", "steps", "start", "scheme", "reaction", "substeps"});
    problem.clock.dt = positive(time.required("dt"), formulas, problem.precision);
    problem.clock.start = formulas.real(time.or_default("start", fmt::format("{}", default_start))) + 0.0;
    const Value* end = time.one_of({"end", "steps"});
    if (end == nullptr) time.refuse("'end' or 'steps' is missing");
    return end->key == "steps" ? formulas.integer(*end, 0, limits::steps)
                               : TimeReader(formulas, problem.clock).step_at(*end);
}

void read_events(Value& list, FormulaReader& formulas, Problem& problem) {
    if (list.kind == Value::Kind::map || list.kind == Value::Kind::scalar)
        list.refuse("expected a list, as in '- {at: 10, set: {u: 1}}'");
    if (list.children.size() > limits::events)
        list.refuse(fmt::format("over the limit of {}; 'every' repeats an event", limits::events));
    const std::vector<std::string> names = problem.species_names();
    for (Value& entry : list.children) {
        std::optional<Event> event =
            read_occurrences(entry.with_keys({"at", "set", "every", "count"}), formulas, problem.clock);
        Value& set = entry.required("set");
        if (set.entries().empty()) set.refuse("names no species");
        for (const Value& assignment : set.entries()) {
            const auto species =
                static_cast<std::size_t>(std::find(names.begin(), names.end(), assignment.key) - names.begin());
            if (species == names.size())
                assignment.refuse(
                    fmt::format("'{}' is no species{}", assignment.key, suggest_spelling(assignment.key, names)));
            const NodeId formula = formulas.read_field(assignment, Place::event);
            if (event) event->assignments.emplace_back(species, formula);
        }
        if (event) problem.events.push_back(std::move(*event));
    }
}

}  // namespace dapple
