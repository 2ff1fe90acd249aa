#include "workflow/branch/branch.hpp"

#include <utility>

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include "solver/sensitivity/smoothness.hpp"
#include "solver/steady/state_analysis.hpp"
#include "solver/support/hash.hpp"
#include "solver/support/slow_work.hpp"
#include "solver/support/text.hpp"
#include "workflow/branch/branch_directory.hpp"
#include "workflow/config/overrides.hpp"
#include "workflow/run/in_memory.hpp"

namespace dapple {
namespace {

struct ParameterRange {
    std::string name;
    double first = 0, last = 0;
};

ParameterRange read_parameter_range(const std::string& text) {
    constexpr std::string_view section = "parameters.";
    const std::size_t equals = text.find('='), colon = text.find(':', equals);
    if (!text.starts_with(section) || colon == std::string::npos || text.find(':', colon + 1) != std::string::npos)
        throw InputError(fmt::format("--vary: expected parameters.NAME=A:B, not '{}'", text));
    const auto number = [&](const std::string& part) {
        Graph graph;
        try {
            const Node value = graph[parse_formula(part, {}, "", graph).root];
            if (value.is_constant() && std::isfinite(value.value)) return value.value;
        } catch (const FormulaError&) {
            // It is refused below.
        }
        throw InputError(fmt::format("--vary: '{}' is no number", part));
    };
    ParameterRange range{text.substr(section.size(), equals - section.size()),
                         number(text.substr(equals + 1, colon - equals - 1)), number(text.substr(colon + 1))};
    if (!std::isnormal(range.last - range.first)) throw InputError("--vary: the two ends of the range must differ");
    return range;
}

/// A run of the same model has runs/<stem>.
Path read_branch_document(Value& document, const BranchRequest& request, const ParameterRange& range) {
    if (document.kind == Value::Kind::empty) document.refuse("the configuration is empty");
    const Path directory = apply_request(document, request.run);
    if (Value& time = document.section("time"); time.one_of({"end", "steps"}) == nullptr) time.or_default("end", "0");
    std::vector<std::string> names;
    for (const Value& entry : document.section("parameters").entries()) names.push_back(entry.key);
    if (std::ranges::count(names, range.name) == 0)
        throw InputError(fmt::format("--vary: '{}' is no parameter{}", range.name, advice_among(range.name, names)));
    apply_overrides(document, {fmt::format("parameters.{}={}", range.name, range.first)});
    return request.run.output ? directory : Path((directory / "").parent_path().string() + "-branch");
}

BranchDirectory::Heading heading_of(const Configuration& configuration, const Problem& problem,
                                    const ParameterRange& range) {
    BranchDirectory::Heading heading{range.name, {}, names_of(problem.diagnostics), configuration.resolved};
    heading.range.include(range.first), heading.range.include(range.last);
    if (heading.columns.empty()) {
        for (const std::string& species : problem.own_names())
            heading.columns.push_back(fmt::format("rms({})", species));
    }
    for (const std::string& name : {range.name, std::string("branch"), std::string("unstable"), std::string("point")}) {
        if (std::ranges::count(heading.columns, name) > 0)
            throw InputError(
                fmt::format("branch.csv has a column '{}' of its own; give the diagnostic another name", name));
    }
    heading.identity = hash_combine(hash_text(range.name), static_cast<std::uint64_t>(configuration.end));
    for (const auto& [key, hash] : structure_of(configuration.problem))
        heading.identity = hash_combine(heading.identity, hash_combine(hash_text(key), hash));
    std::vector<double> numbers = parameter_values(problem);
    numbers.push_back(range.last);
    for (const double number : numbers)
        heading.identity = hash_combine(heading.identity, std::bit_cast<std::uint64_t>(number));
    return heading;
}

std::vector<double> measure_steady_state(SteadySystem& system) {
    if (!system.problem().diagnostics.empty()) {
        const std::span<const double> values = system.workspace().engine().diagnostics(system.problem().clock.start);
        return {values.begin(), values.end()};
    }
    std::vector<double> sizes;
    for (const std::vector<double>& field : system.state()) {
        double square = 0;
        for (std::size_t i = 0; i < field.size(); ++i) square += system.volumes()[i] * field[i] * field[i];
        sizes.push_back(std::sqrt(square));
    }
    return sizes;
}

/// Returns whether there is nothing more to follow.
bool trace_until_stopped(BranchTracer& tracer, const BranchDirectory& directory, const ParameterRange& range,
                         StopControl& stop, Listener& listener) {
    constexpr double seconds_between_saves = 5;
    const BranchProgress& progress = tracer.progress();
    std::size_t rows = progress.rows.size(), endings = progress.endings.size();
    directory.save(progress, false);
    for (Stopwatch unsaved; !stop.is_urgent();) {
        if (!tracer.advance()) return true;
        for (; rows < progress.rows.size(); ++rows) {
            const BranchRow& row = progress.rows[rows];
            if (!row.point.empty() && rows > 0 && progress.rows[rows - 1].branch == row.branch)
                listener.note(fmt::format("branch {}: {} at {} = {:.9g}", row.branch,
                                          row.point == "fold"   ? "a fold"
                                          : row.point == "hopf" ? "a Hopf point"
                                                                : "a branch point",
                                          range.name, row.parameter));
        }
        const double parameter = progress.rows.back().parameter;
        for (; endings < progress.endings.size(); ++endings) {
            const std::string& reason = progress.endings[endings];
            const std::string line =
                fmt::format("branch {} ends at {} = {:.9g}: {}", endings + 1, range.name, parameter, reason);
            if (!reason.empty()) reason.starts_with("it joins") ? listener.note(line) : listener.warn(line);
        }
        if (listener.wants_progress())
            listener.progress((parameter - range.first) / (range.last - range.first),
                              fmt::format("branch {}, {} = {:.6g}", progress.rows.back().branch, range.name, parameter),
                              "");
        if (unsaved.seconds() < seconds_between_saves) continue;
        directory.save(progress, false);
        unsaved = {};
    }
    return false;
}

}  // namespace

BranchResult follow_branches(const BranchRequest& request, StopControl& stop, Listener& listener,
                             const std::function<void()>& before_writing) {
    constexpr std::size_t most_eigenvalues = 32;
    const ParameterRange range = read_parameter_range(request.variation);
    Value document = read_target(request.run);
    const Path path = read_branch_document(document, request, range);
    const Configuration configuration =
        read_configuration(std::move(document), {{Path(request.run.target).parent_path()}});
    if (std::ranges::count(configuration.problem.parameters, range.name, &NamedFormula::name) == 0)
        throw InputError(fmt::format("--vary: {} must be one real number", range.name));
    Problem problem = steady_problem(configuration.problem, {});
    check_parameter_moves(problem, {}, range.name, std::lerp(range.first, range.last, 0.382));
    BranchDirectory directory(path, heading_of(configuration, problem, range), request.run.fresh, listener);
    std::optional<BranchProgress> earlier = directory.take_earlier();

    // The run may change the method on its way.
    HostState start;
    Assignment device;
    {
        const std::unique_ptr<Simulation> simulation =
            simulate_in_memory(configuration.problem, requested_devices(request.run, configuration), listener);
        simulation->start();
        if (!earlier) run_to_step(*simulation, configuration.end, listener);
        start = state_of(*simulation);
        device = simulation->placement().assignments[0];
        problem.numerics.method = earlier ? earlier->method : simulation->problem().numerics.method;
        problem = steady_problem(problem, {});
    }
    SlowWorkNote slow(listener, building_kernels);
    SteadySystem system(problem, device, most_eigenvalues);
    slow.end();
    before_writing();

    bool is_open = false;
    std::optional<BranchTracer> tracer;
    const auto keep = [&](std::size_t row) {
        if (!std::exchange(is_open, true)) directory.open(row);
        directory.write_state(row, tracer->progress().rows[row].parameter, system.workspace(), system.volumes());
    };
    tracer.emplace(system,
                   BranchTracer::Settings{range.first, range.last, request.most_points, request.most_branches,
                                          [&](double value) {
                                              return parameters_under(problem, {{range.name, value}});
                                          },
                                          [&] { return measure_steady_state(system); }, keep},
                   listener);
    if (earlier) {
        listener.note(fmt::format("continuing from the {} points in {}", earlier->rows.size(), path.string()));
        directory.open(earlier->rows.size());
        is_open = true;
    }
    earlier ? tracer->resume(std::move(*earlier)) : tracer->start(start);
    const bool is_finished = trace_until_stopped(*tracer, directory, range, stop, listener);
    const BranchProgress& progress = tracer->progress();
    directory.save(progress, is_finished);
    if (is_finished && !progress.exits.empty() && request.most_branches > 1)
        listener.note(
            fmt::format("more branches leave these; raise --branches from {} to follow them", request.most_branches));
    return {path, range.name, progress.rows, progress.endings, is_finished};
}

}  // namespace dapple
