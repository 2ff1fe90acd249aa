#include "workflow/config/input_domain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "solver/builder/location_reader.hpp"
#include "solver/support/text.hpp"
#include "workflow/config/series_section.hpp"

namespace dapple {
namespace {

Value& field_entry(Value& document, const Value& like) {
    std::vector<std::string> names;
    for (Value& entry : document.section("inputs").entries()) {
        if (is_series_entry(entry)) continue;
        if (entry.key == like.scalar()) return entry;
        names.push_back(entry.key);
    }
    like.refuse(fmt::format("'{}' is no field among the inputs{}", like.scalar(), suggest_spelling(like.text, names)));
}

/// 0 if the section leaves them to the input.
std::size_t given_dimensions(Value& domain) {
    for (const char* key : {"points", "size", "origin"}) {
        if (const Value* given = domain.find(key)) return std::clamp<std::size_t>(given->items().size(), 1, 3);
    }
    return 0;
}

}  // namespace

std::vector<AxisSpan> follow_input(Value& document, const InputContext& context) {
    Value& domain = document.required("domain");
    const Value* like = domain.find("like");
    if (like == nullptr) return {};
    if (!context.directory) like->refuse("cannot be used here; give domain.points and domain.size");
    std::vector<AxisSpan> spans = measure_input(field_entry(document, *like), context, given_dimensions(domain));
    const bool is_calibrated = std::ranges::any_of(spans, [](const AxisSpan& span) { return span.length > 0; });
    std::vector<std::string> points, size;
    for (std::size_t axis = 0; axis < spans.size(); ++axis) {
        const AxisSpan& span = spans[axis];
        if (span.count == 1 && domain.find("points") == nullptr)
            like->refuse(fmt::format("{} has one sample along {}; give domain.points", like->text, axis_name(axis)));
        if (is_calibrated && span.length == 0 && domain.find("size") == nullptr)
            like->refuse(
                fmt::format("{} has a calibration, but none along {}; give domain.size", like->text, axis_name(axis)));
        points.push_back(std::to_string(span.count));
        size.push_back(is_calibrated ? fmt::format("{:.14g}", span.length) : points.back());
    }
    domain.or_default_list("points", points);
    domain.or_default_list("size", size);
    domain.erase("like");
    return spans;
}

std::string advise_raw(Value inputs, const InputContext& context, FormulaReader& formulas, Problem problem) {
    if (!problem.shape || !has_all_samples(problem)) return {};
    std::vector<NodeId> conditions{*problem.shape};
    for (const NamedFormula& region : problem.locations.regions) conditions.push_back(region.formula);
    const auto empty = std::ranges::find_if(conditions, [&](NodeId own) { return holds_nowhere(problem, own); });
    if (empty == conditions.end()) return {};
    std::vector<std::string> advice;
    for (const NodeId id : problem.graph.walk({*empty})) {
        if (problem.graph[id].op != Op::input) continue;
        Input& input = problem.inputs[problem.graph[id].index];
        Value& entry = inputs.required(input.name);
        entry.erase("raw");
        entry.or_default("raw", "true");
        try {
            Input stored = load_input(entry, context, formulas, problem.grid).input;
            if (stored.checksum == input.checksum) continue;
            advice.push_back(fmt::format("inputs.{}, for its stored numbers from {:.6g} to {:.6g}", input.name,
                                         stored.range.low, stored.range.high));
            input = std::move(stored);
        } catch (const InputError&) {
            continue;  // a picture in colours has no one stored number
        }
    }
    if (advice.empty() || holds_nowhere(problem, *empty)) return {};
    return fmt::format(". Add 'raw: true' to {}", fmt::join(advice, ", and to "));
}

}  // namespace dapple
