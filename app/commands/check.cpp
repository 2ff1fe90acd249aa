#include <fmt/format.h>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <numbers>

#include "app/commands/options.hpp"
#include "app/config/yaml_reader.hpp"
#include "app/console.hpp"
#include "app/ranks/team.hpp"
#include "app/run/descriptions.hpp"
#include "app/run/fast_grid.hpp"
#include "solver/model/split.hpp"
#include "solver/model/taper.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/text.hpp"

namespace dapple {
namespace {

using Json = nlohmann::ordered_json;

std::string describe_pass(const Plan& plan, const Pass& pass) {
    if (const auto* line = std::get_if<LinePass>(&pass)) {
        return fmt::format("fused along {}{}", axis_name(line->diffusion.axis),
                           line->reacts ? ", with the reaction" : "");
    }
    if (const auto* library = std::get_if<LibraryPass>(&pass))
        return fmt::format("VkFFT along {}", axis_name(library->diffusion.axis));
    if (const auto* library = std::get_if<LibrarySeriesPass>(&pass))
        return fmt::format("VkFFT along {}", axis_name(plan.routes[library->route].axis));
    const auto* flow = std::get_if<FlowPass>(&pass);
    if (flow == nullptr || !flow->route) return "pointwise";
    return fmt::format("fused along {}, transforms: {}", axis_name(plan.routes[*flow->route].axis),
                       flow->transform_count());
}

Json describe_species(const Problem& problem, const Species& species) {
    Json notes = species.readings;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (species.drops_nyquist.at(axis))
            notes.push_back(fmt::format(
                "its finest modes along {} are removed, since explicit diffusion cannot damp them", axis_name(axis)));
    }
    Json parts{{"linear", problem.print(species.linear)},
               {problem.scheme == Scheme::strang ? "reaction" : "explicit", problem.print(species.remainder)}};
    for (const auto& [key, formula] : {std::pair("noise", species.noise),
                                       {"conserved_noise", species.conserved_noise},
                                       {"cutoff", species.cutoff}}) {
        if (!problem.graph[formula].is_number(0)) parts[key] = problem.print(formula);
    }
    parts["notes"] = notes;
    return parts;
}

double passes_per_step(const Plan& plan) {
    std::size_t launches = 0;
    for (const auto& step : plan.cycle) launches += step.size();
    return static_cast<double>(launches) / static_cast<double>(plan.cycle.size());
}

/// At the fullest, when a new checkpoint is written before an old one is pruned.
double disk_bytes(const Configuration& configuration) {
    constexpr double base64_growth = 4.0 / 3, file_overhead = 4096, cell_bytes = 20;
    const Problem& problem = configuration.problem;
    const auto count = [&](const Schedule& schedule) {
        return static_cast<double>(schedule.count_until(configuration.end));
    };
    const auto field = static_cast<double>(volume(problem.grid.points) * real_bytes(problem.precision));
    const CheckpointSettings& settings = configuration.checkpoints;
    const double most =
        settings.every_seconds ? static_cast<double>(configuration.end) : count({settings.schedule.every, {}});
    const double checkpoints =
        std::min(static_cast<double>(settings.keep), most) + 1 + count({0, settings.schedule.steps});
    return count(configuration.frames) *
               (field * static_cast<double>(problem.output_fields.size()) * base64_growth + file_overhead) +
           count(configuration.rows) * static_cast<double>(problem.diagnostics.size() + 2) * cell_bytes +
           checkpoints * (field * static_cast<double>(problem.species.size()) + file_overhead);
}

Json describe_halo(const Problem& problem, const Cut& cut) {
    const std::optional<std::size_t> axis = tapered_axis(problem);
    if (!axis) return {};
    const Taper taper(problem);
    return {{"axis", std::string(1, axis_name(*axis))},
            {"width", problem.halo_width.value()},
            {"planes", taper.reach()},
            {"sent_planes", cut.digest_planes > 0 ? cut.digest_planes : taper.reach()},
            {"error_to_half_nyquist", taper.error_up_to(std::numbers::pi / 2)},
            {"error_to_nyquist", taper.error_up_to(std::numbers::pi)}};
}

Json describe_inputs(const Configuration& configuration) {
    const Grid& grid = configuration.problem.grid;
    Json inputs = Json::object();
    for (const InputSource& source : configuration.input_sources) {
        inputs[source.name] = {{"points", grid.on_axes(source.points)},
                               {"range", {source.range.low, source.range.high}},
                               {"resampling", source.resampling},
                               {"distortion", source.distortion.empty() ? Json() : Json(source.distortion)}};
    }
    return inputs;
}

Json describe_seats(const Placement& placement) {
    Json seats = Json::array();
    for (const Seat& seat : placement.seats) {
        seats.push_back({{"rank", seat.rank},
                         {"index", seat.device.index},
                         {"shards", seat.shards.count},
                         {"bytes", placement.plan.device_bytes(seat.shards.count)}});
    }
    return seats;
}

/// On the fullest device.
std::size_t device_bytes(const Placement& placement) {
    std::size_t most = 1;
    for (const Seat& seat : placement.seats) most = std::max(most, seat.shards.count);
    return placement.plan.device_bytes(most);
}

Json report(const Configuration& configuration, const Path& directory, const Placement& placement) {
    const Problem& problem = configuration.problem;
    const Plan& plan = placement.plan;
    Json species = Json::object(), passes = Json::array();
    for (const Species& s : problem.species) species[s.name] = describe_species(problem, s);
    for (const auto& step : plan.cycle) {
        for (const Launch& launch : step) passes.push_back(describe_pass(plan, plan.passes[launch.pass]));
    }
    const bool splits = problem.scheme == Scheme::strang;
    Json boundary = Json::array(), advice = Json::array();
    for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis)
        boundary.push_back(problem.grid.is_walled.at(axis) ? "no-flux" : "periodic");
    if (const auto linear = suggest_linear(problem))
        advice.push_back("explicit diffusion needs a small step; for a larger one, set " + *linear);
    if (configuration.frames.next_after(configuration.end) != never && configuration.frames.every == 0)
        advice.push_back("some times in output.at lie after the end");
    if (const auto reason = explain_idle_seats(problem, placement)) advice.push_back(*reason);
    if (const std::optional<Grid> grid = nearest_fused_grid(problem, placement)) {
        advice.push_back(fmt::format("{} points would be {} as fast", describe_points(*grid),
                                     plan.uses_library() ? "several times" : "up to three times"));
    } else if (plan.uses_library()) {
        advice.push_back(
            "these lines are too long to be fused with this many fields; shorter ones are faster per point");
    }
    return {{"points", problem.grid.on_axes(problem.grid.points)},
            {"precision", precision_name(problem.precision)},
            {"inputs", describe_inputs(configuration)},
            {"species", species},
            {"boundary", boundary},
            {"scheme", problem.scheme_name()},
            {"scheme_reason", problem.scheme_reason},
            {"advice", advice},
            {"reaction", splits ? Json(reaction_names[static_cast<std::size_t>(problem.reaction_method)]) : Json()},
            {"substeps", splits ? Json(problem.substeps) : Json()},
            {"steps", configuration.end},
            {"device", placement.seats.empty() ? Json() : Json(describe_device(placement.seats[0].device))},
            {"devices", describe_seats(placement)},
            {"layout", describe_layout(problem, plan)},
            {"halo", describe_halo(problem, plan.cut)},
            {"route", describe_route(plan)},
            {"passes", passes},
            {"passes_per_step", passes_per_step(plan)},
            {"device_bytes", device_bytes(placement)},
            {"directory", directory.string()},
            {"frames", configuration.frames.count_until(configuration.end)},
            {"rows", configuration.rows.count_until(configuration.end)},
            {"disk_bytes", std::ceil(disk_bytes(configuration))}};
}

std::string as_text(const Json& data, const Configuration& configuration, const Placement& placement) {
    const Problem& problem = configuration.problem;
    const Plan& plan = placement.plan;
    const auto text = [&](const char* key) {
        return data[key].is_string() ? data[key].get<std::string>() : data[key].dump();
    };
    std::string out =
        fmt::format("grid      {}, {}, {} precision\n", describe_points(problem.grid),
                    fmt::join(data["boundary"].get<std::vector<std::string>>(), " x "), text("precision"));
    for (const InputSource& source : configuration.input_sources) {
        out += fmt::format("input     {}\n", describe_input(source, problem.grid.dimensions));
        if (!source.distortion.empty()) out += fmt::format("  note      {}\n", source.distortion);
    }
    for (const auto& species : data["species"].items()) {
        out += fmt::format("species   {}\n", species.key());
        for (const auto& part : species.value().items()) {
            for (const Json& line : part.value())
                out +=
                    fmt::format("  {:<9} {}\n", part.key() == "notes" ? "note" : part.key(), line.get<std::string>());
        }
    }
    out += fmt::format("scheme    {}, since {}\n", text("scheme"), text("scheme_reason"));
    if (problem.scheme == Scheme::strang)
        out += fmt::format("reaction  {} x {} per half step\n", text("substeps"), text("reaction"));
    for (const Json& line : data["advice"]) out += fmt::format("advice    {}\n", line.get<std::string>());
    out += fmt::format("time      {} steps of {} from {}\n", text("steps"), problem.clock.dt, problem.clock.start);
    if (placement.seats.empty()) out += "device    none; planned for a common GPU\n";
    for (const Seat& seat : placement.seats) out += fmt::format("device    {}\n", describe_seat(seat, placement));
    if (plan.cut.shards > 1 || !data["halo"].is_null()) out += fmt::format("layout    {}\n", text("layout"));
    if (const Json& halo = data["halo"]; !halo.is_null()) {
        out += fmt::format(
            "halo      {} planes to each side along {}. The decay of a wave in one step errs by a share of at most\n"
            "          {:.1e} up to half the Nyquist wavenumber, and {:.1e} up to Nyquist\n",
            halo["planes"].get<int>(), halo["axis"].get<std::string>(), halo["error_to_half_nyquist"].get<double>(),
            halo["error_to_nyquist"].get<double>());
        if (plan.cut.digest_planes > 0)
            out += fmt::format("          They travel as a digest of {} planes\n", plan.cut.digest_planes);
    }
    out += fmt::format("passes    {} per step, {}\n", passes_per_step(plan), text("route"));
    for (const Json& line : data["passes"]) out += fmt::format("  {}\n", line.get<std::string>());
    out += fmt::format("memory    {} on the {}device\n", format_bytes(data["device_bytes"]),
                       placement.seats.size() > 1 ? "fullest " : "");
    return out + fmt::format("disk      about {} in {}: {} frames, {} rows, and checkpoints\n",
                             format_bytes(data["disk_bytes"]), text("directory"), text("frames"), text("rows"));
}

}  // namespace

ExitCode check_command(const Options& options) {
    Value document = read_yaml_file(options.target);
    const Path directory = apply_options(document, options);
    const Configuration configuration = read_configuration(std::move(document), {{Path(options.target).parent_path()}});
    const DeviceRequest request = requested_devices(options, configuration);

    // A login node may have no device, and a configuration is worth checking there.
    Placement placement;
    if (const std::vector<Machine> machines = survey_machines(); machines[0].devices.empty()) {
        warn(no_device_error().what());
        placement.plan = make_plan(configuration.problem, {});
    } else {
        placement = place_on_ranks(configuration.problem, request, machines);
    }
    const Json data = report(configuration, directory, placement);
    options.json ? print_json(data) : print_data(as_text(data, configuration, placement));
    return ExitCode::finished;
}

}  // namespace dapple
