#include <fmt/format.h>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "app/commands/options.hpp"
#include "app/console.hpp"
#include "app/console_listener.hpp"
#include "app/ranks/team.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/support/text.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/describe/descriptions.hpp"
#include "workflow/describe/plan_report.hpp"

namespace dapple {
namespace {

using Json = nlohmann::ordered_json;

std::string describe_time(const Configuration& configuration) {
    const Problem& problem = configuration.problem;
    const Clock& clock = problem.clock;
    if (clock.is_automatic)
        return fmt::format(
            "automatic steps from {} to {}, each within {} of each species' size", clock.start,
            problem.seeks_steady_state ? "a steady state" : fmt::format("{}", clock.time(configuration.end)),
            problem.tolerance);
    const std::array controls{
        std::string("unchecked"), std::string("and smaller ones where checks find that unsafe"),
        fmt::format("and smaller ones to keep each within {} of each species' size", problem.tolerance)};
    return fmt::format("{} steps of {} from {}, {}", configuration.end, clock.dt, clock.start,
                       controls.at(static_cast<std::size_t>(problem.step_control)));
}

std::string as_text(const Json& data, const Configuration& configuration, const Placement& placement) {
    const Problem& problem = configuration.problem;
    const Plan& plan = placement.plan;
    const auto text = [&](const char* key) {
        return data[key].is_string() ? data[key].get<std::string>() : data[key].dump();
    };
    std::string out =
        fmt::format("grid      {}, {}, {} precision\n", describe_points(problem.box()),
                    fmt::join(data["boundary"].get<std::vector<std::string>>(), " x "), text("precision"));
    for (const InputSource& source : configuration.input_sources) {
        out += fmt::format("input     {}\n", describe_input(source, problem.box().dimensions));
        if (!source.distortion.empty()) out += fmt::format("  note      {}\n", source.distortion);
    }
    for (const auto& definition : data["definitions"].items())
        out += fmt::format("define    {} = {}\n", definition.key(), definition.value().get<std::string>());
    for (const Json& reaction : data["reactions"]) {
        out += fmt::format("react     {}, at {}\n", reaction["equation"].get<std::string>(),
                           reaction["rate"].get<std::string>());
    }
    for (const Json& sum : data["conserved"])
        out += fmt::format("conserved {}, by the reactions\n", sum.get<std::string>());
    for (const auto& species : data["species"].items()) {
        out += fmt::format("species   {}\n", species.key());
        for (const auto& part : species.value().items()) {
            for (const Json& line : part.value())
                out +=
                    fmt::format("  {:<9} {}\n", part.key() == "notes" ? "note" : part.key(), line.get<std::string>());
        }
    }
    out += fmt::format("method    {}, since {}\n", text("method"), text("method_reason"));
    out += fmt::format("scheme    {}, since {}\n", text("scheme"), text("scheme_reason"));
    if (problem.numerics.splits_reaction)
        out += fmt::format("reaction  {} x {} per half step\n", text("substeps"), text("reaction"));
    for (const Json& line : data["advice"]) out += fmt::format("advice    {}\n", line.get<std::string>());
    out += fmt::format("time      {}\n", describe_time(configuration));
    if (placement.assignments.empty()) out += "device    none; planned for a common GPU\n";
    for (const Assignment& assignment : placement.assignments)
        out += fmt::format("device    {}\n", describe_assignment(assignment, placement));
    if (plan.decomposition.subdomains > 1 || !data["halo"].is_null())
        out += fmt::format("layout    {}\n", text("layout"));
    if (!data["exchange"].is_null()) out += fmt::format("exchange  {}\n", text("exchange"));
    if (const Json& halo = data["halo"]; !halo.is_null()) {
        out += fmt::format(
            "halo      {} planes to each side along {}. The decay of a wave in one step errs by a share of at most\n"
            "          {:.1e} up to half the Nyquist wavenumber, and {:.1e} up to Nyquist\n",
            halo["planes"].get<int>(), halo["axis"].get<std::string>(), halo["error_to_half_nyquist"].get<double>(),
            halo["error_to_nyquist"].get<double>());
        if (plan.decomposition.compressed_planes > 0)
            out +=
                fmt::format("          They travel at low rank, in {} planes\n", plan.decomposition.compressed_planes);
    }
    const Json& passes = data["passes_per_step"];
    out += fmt::format("passes    {}, {}\n",
                       passes.is_null() ? "as the solves need" : fmt::format("{} per step", passes.get<double>()),
                       text("route"));
    for (const Json& line : data["passes"]) out += fmt::format("  {}\n", line.get<std::string>());
    out += fmt::format("memory    {} on the {}device{}\n", format_bytes(data["device_bytes"]),
                       placement.assignments.size() > 1 ? "fullest " : "",
                       data["spare_device_bytes"] == 0 ? ""
                                                       : fmt::format(", and {} more since there is room",
                                                                     format_bytes(data["spare_device_bytes"])));
    return out + fmt::format("disk      about {} in {}: {} frames, {} rows, and checkpoints\n",
                             format_bytes(data["disk_bytes"]), text("directory"), text("frames"), text("rows"));
}

}  // namespace

ExitCode check_command(const Options& options) {
    Value document = read_yaml_file(options.target);
    const Path directory = apply_request(document, options);
    const Configuration configuration = read_configuration(std::move(document), {{Path(options.target).parent_path()}});
    const DeviceRequest request = requested_devices(options, configuration);

    // A login node may have no device, and a configuration is worth checking there.
    Placement placement;
    if (const std::vector<Machine> machines = list_machines(); machines[0].devices.empty()) {
        warn(no_device_error().what());
        placement.plan = make_plan(configuration.problem, {});
        placement.needed_bytes = placement.fullest_device_bytes();
    } else {
        ConsoleListener listener;
        placement = place_on_ranks(configuration.problem, request, machines, listener);
    }
    const Json data = report_plan(configuration, directory, placement);
    options.json ? print_json(data) : print_data(as_text(data, configuration, placement));
    return ExitCode::finished;
}

}  // namespace dapple
