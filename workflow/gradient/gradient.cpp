#include "workflow/gradient/gradient.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/sensitivity/adjoint.hpp"
#include "solver/support/stopwatch.hpp"
#include "workflow/config/overrides.hpp"
#include "workflow/run/in_memory.hpp"

namespace dapple {
namespace {

/// "k" stands for k[1] and k[2], and "initial.A" for re(A) and im(A).
std::vector<std::string> with_members(const std::vector<std::string>& by, const Simulation& simulation) {
    std::vector<std::string> names;
    for (const std::string& name : by) {
        const std::string section = name.substr(0, name.find('.') + 1), whole = name.substr(section.size());
        const std::size_t before = names.size();
        for (const std::string& part : section == "initial."  ? simulation.problem().own_names()
                                       : section == "inputs." ? simulation.input_names()
                                                              : names_of(simulation.problem().parameters)) {
            const std::size_t start = part.starts_with("re(") || part.starts_with("im(") ? 3 : 0;
            if (part.substr(start, part.find_first_of("[)") - start) == whole) names.push_back(section + part);
        }
        if (names.size() == before) names.push_back(name);
    }
    return names;
}

void check_end_stays(Value document, const ReadingContext& context, const Configuration& configuration,
                     const std::string& name) {
    const Problem& problem = configuration.problem;
    const auto own = std::ranges::find(
        problem.parameters, name.substr(name.starts_with("parameters.") ? name.find('.') + 1 : 0), &NamedFormula::name);
    const Value* end = document.section("time").one_of({"end", "steps"});
    if (own == problem.parameters.end() || end == nullptr ||
        end->text.find_first_not_of("0123456789.e+-") == std::string::npos || problem.seeks_steady_state ||
        document.section("parameters").find(own->name) == nullptr)
        return;
    constexpr double nudge = 1e-4;
    const double value = problem.graph[own->formula].value;
    apply_overrides(document, {fmt::format("parameters.{}={}", own->name, value == 0 ? nudge : value * (1 + nudge))});
    try {
        if (read_configuration(document, context).end == configuration.end) return;
    } catch (const InputError&) {
        // The end then falls between two steps.
    }
    throw InputError(
        fmt::format("there is no gradient by {}: it moves the end of the run; give time.end as a number", name));
}

}  // namespace

RunGradient differentiate_run(const RunRequest& request, const std::string& column, const std::vector<std::string>& by,
                              Listener& listener) {
    Value document = read_target(request);
    apply_request(document, request);
    const ReadingContext context{{Path(request.target).parent_path()}};
    const Configuration configuration = read_configuration(document, context);
    if (configuration.problem.stop_condition)
        throw InputError(
            "there is no gradient under time.stop_when, which moves the end by jumps; give the end, or use "
            "first_time()");
    const std::unique_ptr<Simulation> simulation =
        simulate_in_memory(configuration.problem, requested_devices(request, configuration), listener);
    const std::vector<std::string> names = with_members(by, *simulation);
    Adjoint adjoint(names, {{column, true}});
    adjoint.check(*simulation, listener);
    for (const std::string& name : names) check_end_stays(document, context, configuration, name);
    simulation->start_again({}, true);
    const Stopwatch watch;
    run_to_step(*simulation, configuration.end, listener);

    const std::vector<std::string> columns = names_of(configuration.problem.diagnostics);
    const double value =
        simulation->diagnostics()[static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin())];
    if (!std::isfinite(value))
        throw Divergence(fmt::format("{} is {} at the end, so it has no gradient", column, value));
    RunGradient found{simulation->time(), value, {}, configuration.problem.grid, watch.seconds()};
    auto name = names.begin();
    for (std::vector<double>& slopes : adjoint.gradient(*simulation, {{simulation->moment(), 0, {1}, value}}, listener))
        found.slopes.emplace_back(*name++, std::move(slopes));
    found.backward_seconds = watch.seconds() - found.run_seconds - adjoint.building_seconds();
    return found;
}

}  // namespace dapple
