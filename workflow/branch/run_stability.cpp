#include "workflow/branch/run_stability.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/steady/state_analysis.hpp"
#include "solver/support/slow_work.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/run/directory/migration.hpp"
#include "workflow/run/directory/run_directory.hpp"

namespace dapple {

nlohmann::ordered_json stability_of_run(const RunRequest& request, std::size_t count, Listener& listener) {
    const std::optional<EarlierRun> run = inspect_run(request.target, listener);
    if (!run || !run->checkpoint)
        throw InputError(fmt::format("{} is no run directory with a checkpoint", request.target));
    const CheckpointHeader& header = run->checkpoint->header;
    Value document = parse_yaml(run->configuration, run->configuration_source);
    ReadingContext context{.inputs = {request.target}, .start_time = header.start_time, .earlier = run->numerics};
    context.inputs.verbatim = verbatim_inputs(document);
    apply_request(document, request);
    Configuration configuration = read_configuration(std::move(document), context);
    if (const std::vector<NumericsChange> changes = stored_changes(header.parts); !changes.empty())
        configuration.problem.numerics = changes.back().numerics;
    const Problem problem = steady_problem(configuration.problem, {});
    if (problem.grid.points != header.grid.points) throw InputError("the run's last state has other domain.points");

    HostState state;
    const CheckpointReader reader(run->checkpoint->path);
    for (const std::string& name : problem.own_names()) {
        if (std::ranges::count(header.species, name) == 0)
            throw InputError(fmt::format("the run's last state has no species {}", name));
        reader.read(name, {{}, problem.grid.points}, Precision::float64,
                    std::as_writable_bytes(std::span(state.emplace_back(volume(problem.grid.points)))));
    }
    const Placement placement = place(problem, requested_devices(request, configuration), list_devices(), listener);
    SlowWorkNote slow(listener, building_kernels);
    SteadySystem system(problem, placement.assignments[0], std::clamp<std::size_t>(count + 3, 8, 200));
    slow.end();
    system.begin(state);
    nlohmann::ordered_json data{{"time", header.time}};
    std::size_t unstable = 0;
    const std::vector<Eigenmode> modes = leading_eigenmodes(system, count, false, listener);
    // A shift or a conserved sum has the growth rate 0, but for the grid and the rest of the transient.
    const double neutral = 1e-6 * std::max(std::abs(modes.front().value), std::abs(modes.back().value));
    for (const Eigenmode& mode : modes) {
        data["eigenvalues"].push_back({mode.value.real(), mode.value.imag()});
        if (mode.value.real() > neutral + mode.residual) ++unstable;
    }
    data["unstable"] = unstable;
    return data;
}

}  // namespace dapple
