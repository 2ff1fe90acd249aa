#include "app/commands/options.hpp"

#include <cmath>

#include "workflow/config/overrides.hpp"
#include "workflow/config/wall_time.hpp"
#include "workflow/inputs/limits.hpp"

namespace dapple {
namespace {

Value option_value(const char* option, const std::string& text) {
    return {Value::Kind::scalar, text, {}, "", "", option};
}

Step read_max_steps(const Value& source) {
    Graph graph;
    try {
        const Node count = graph[parse_formula(source.text, {}, "", graph).root];
        if (count.is_constant() && count.value >= 0 && count.value == std::floor(count.value)) {
            return static_cast<Step>(std::min(count.value, static_cast<double>(limits::steps)));
        }
    } catch (const FormulaError& error) {
        source.refuse_at(error.offset, error.what());
    }
    source.refuse("expected a whole number of steps, not '" + source.text + "'");
}

}  // namespace

StopLimits stop_limits(const Options& options) {
    std::optional<Step> max_steps;
    std::optional<double> wall_seconds;
    if (options.max_steps) max_steps = read_max_steps(option_value("--max-steps", *options.max_steps));
    if (options.wall_time && !(wall_seconds = parse_wall_time(*options.wall_time))) {
        throw InputError("--wall-time: expected a time such as '30 s', '15 min', '2 h' or '23:50:00', not '" +
                         *options.wall_time + "'");
    }
    return {max_steps, wall_seconds, options.stop_file};
}

}  // namespace dapple
