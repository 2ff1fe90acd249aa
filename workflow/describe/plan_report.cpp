#include "workflow/describe/plan_report.hpp"

#include <fmt/format.h>
#include <numbers>
#include "solver/analysis/conserved_sums.hpp"
#include "solver/model/spectral/taper.hpp"
#include "solver/stepping/switch_finder.hpp"
#include "workflow/describe/descriptions.hpp"
#include "workflow/describe/fast_grid.hpp"

namespace dapple {
namespace {

using Json = nlohmann::ordered_json;

std::string describe_pass(const Plan& plan, const Pass& pass) {
    if (const auto* line = std::get_if<LinePass>(&pass)) {
        return fmt::format("fused along {}{}", axis_name(line->diffusion.axis),
                           line->reacts ? ", with the reaction" : "");
    }
    if (const auto* library = std::get_if<LibraryDiffusionPass>(&pass))
        return fmt::format("VkFFT along {}", axis_name(library->diffusion.axis));
    if (const auto* library = std::get_if<LibraryTransformPass>(&pass))
        return fmt::format("VkFFT along {}", axis_name(plan.ffts[library->fft].axis));
    if (const auto* stencil = std::get_if<StencilPass>(&pass))
        return fmt::format("stages of a stencil that reaches {} cells", std::ranges::max(stencil->reach));
    if (std::holds_alternative<ReductionPass>(pass)) return "sums over the grid";
    const auto* operators = std::get_if<GraphPass>(&pass);
    if (operators == nullptr || !operators->fft) return "pointwise";
    return fmt::format("fused along {}, transforms: {}", axis_name(plan.ffts[*operators->fft].axis),
                       operators->transform_count());
}

Json describe_species(const Problem& problem, const Species& species) {
    Json notes = species.readings;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (species.drops_nyquist.at(axis))
            notes.push_back(fmt::format(
                "its finest modes along {} are removed, since explicit diffusion cannot damp them", axis_name(axis)));
    }
    if (species.is_gate) notes.push_back("it is a gate, and is stepped exponentially");
    if (species.stabilised) notes.push_back("its explicit diffusion is stabilised as far as each step needs");
    Json parts{{"linear", problem.print(species.linear)},
               {problem.numerics.scheme == Scheme::strang ? "reaction" : "explicit", problem.print(species.remainder)}};
    if (problem.numerics.is_implicit())
        parts = {{species.is_algebraic ? "zero" : "implicit", problem.print(species.remainder)}};
    for (const auto& [key, formula] : {std::pair("noise", species.noise),
                                       {"conserved_noise", species.conserved_noise},
                                       {"cutoff", species.cutoff}}) {
        if (!problem.graph[formula].is_number(0)) parts[key] = problem.print(formula);
    }
    for (const Fluctuation& own : problem.fluctuations) {
        if (own.name == "species." + species.name + ".noise") parts["variance"] = problem.print(own.variance);
    }
    if (species.fluctuates) notes.push_back("its noise never takes it below 0");
    parts["notes"] = notes;
    return parts;
}

/// Those that the rates use.
Json describe_definitions(const Problem& problem) {
    const std::vector<NodeId> used = problem.graph.walk(stepping_formulas(problem));
    std::set<NodeId> left(used.begin(), used.end());
    Json definitions = Json::object();
    for (const auto& [name, formula] : problem.definitions) {
        if (left.erase(formula) > 0) definitions[name] = problem.print(formula, true);
    }
    return definitions;
}

Json describe_reactions(const Problem& problem) {
    Json reactions = Json::array();
    for (const ChemicalReaction& own : problem.reactions)
        reactions.push_back({{"equation", own.equation}, {"rate", problem.print(own.rate)}});
    return reactions;
}

Json describe_conserved_sums(const Problem& problem) {
    Json sums = Json::array();
    for (const std::vector<double>& weights : sums_kept_by_reactions(problem)) {
        std::string sum;
        for (std::size_t s = 0; s < weights.size(); ++s) {
            if (weights[s] == 0) continue;
            const std::string size = fmt::format("{:.10g}", std::abs(weights[s]));
            sum += fmt::format("{}{}{}", weights[s] < 0 ? " - " : " + ", size == "1" ? "" : size + "*",
                               problem.species[s].name);
        }
        sums.push_back(sum.starts_with(" + ") ? sum.substr(3) : "-" + sum.substr(3));
    }
    return sums;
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
    const double most = settings.every_seconds ? static_cast<double>(configuration.end)
                                               : count({settings.schedule.every, {}, problem.clock});
    const double checkpoints =
        std::min(static_cast<double>(settings.keep), most) + 1 + count({0, settings.schedule.steps});
    return count(configuration.frames) *
               (field * static_cast<double>(problem.output_fields.size()) * base64_growth + file_overhead) +
           count(configuration.rows) * static_cast<double>(problem.diagnostics.size() + 2) * cell_bytes +
           checkpoints * ((problem.step_control == StepControl::none ? 1 : 2) * field *
                              static_cast<double>(problem.species.size()) +
                          file_overhead);
}

Json describe_halo(const Problem& problem, const Decomposition& decomposition) {
    const std::optional<std::size_t> axis = tapered_axis(problem);
    if (!axis) return {};
    const Taper taper(problem);
    return {{"axis", std::string(1, axis_name(*axis))},
            {"width", problem.numerics.halo_width.value()},
            {"planes", taper.reach()},
            {"sent_planes", decomposition.compressed_planes > 0 ? decomposition.compressed_planes : taper.reach()},
            {"error_to_half_nyquist", taper.error_up_to(std::numbers::pi / 2)},
            {"error_to_nyquist", taper.error_up_to(std::numbers::pi)}};
}

Json describe_inputs(const Configuration& configuration) {
    const Grid& grid = configuration.problem.box();
    Json inputs = Json::object();
    for (const InputSource& source : configuration.input_sources) {
        inputs[source.name] = {{"points", grid.on_axes(source.points)},
                               {"range", {source.range.low, source.range.high}},
                               {"resampling", source.resampling},
                               {"distortion", source.distortion.empty() ? Json() : Json(source.distortion)}};
        if (!source.calibration.empty()) inputs[source.name]["calibration"] = source.calibration;
    }
    return inputs;
}

Json describe_exchange(const Placement& placement) {
    if (placement.assignments.size() < 2) return {};
    if (placement.assignments.back().rank == 0) return survey_links(placement.assignments).report.describe();
    return placement.limits.imports_cuda_memory ? "directly between the cards of a machine, if the run finds links"
                                                : LinkReport{1, 0}.describe();
}

Json describe_assignments(const Placement& placement) {
    Json assignments = Json::array();
    for (const Assignment& assignment : placement.assignments) {
        assignments.push_back({{"rank", assignment.rank},
                               {"index", assignment.device.index},
                               {"shards", assignment.subdomains.count},
                               {"bytes", placement.plan.device_bytes(assignment.subdomains.count)}});
    }
    return assignments;
}

}  // namespace

Json report_plan(const Configuration& configuration, const Path& directory, const Placement& placement) {
    const Problem& problem = configuration.problem;
    const Plan& plan = placement.plan;
    Json species = Json::object(), passes = Json::array();
    for (const Species& s : problem.own_species()) species[s.name] = describe_species(problem, s);
    for (const auto& step : plan.cycle) {
        for (const Launch& launch : step) passes.push_back(describe_pass(plan, plan.passes[launch.pass]));
    }
    if (plan.implicit)
        passes.push_back(
            fmt::format("four solves by BiCGStab, preconditioned by {}", plan.multigrid ? "multigrid" : "the series"));
    const bool splits = problem.numerics.splits_reaction;
    Json boundary = Json::array(), advice = Json::array();
    for (std::size_t axis = 0; axis < problem.box().dimensions; ++axis)
        boundary.push_back(problem.model->domain.has_outflow.at(axis) ? "outflow"
                           : problem.box().has_walls(axis)            ? "no-flux"
                                                                      : "periodic");
    if (configuration.frames.next_after(configuration.end) != never && configuration.frames.every == 0)
        advice.push_back("some times in output.at lie after the end");
    if (const auto reason = explain_idle_devices(problem, placement)) advice.push_back(*reason);
    if (const std::optional<Grid> grid = nearest_fused_grid(problem, placement)) {
        advice.push_back(fmt::format("{} points would be {} as fast", describe_points(*grid),
                                     plan.uses_library() ? "several times" : "up to three times"));
    } else if (plan.uses_library()) {
        advice.push_back(
            "these lines are too long to be fused with this many fields; shorter ones are faster per point");
    }
    return {
        {"points", problem.box().on_axes(problem.box().points)},
        {"precision", precision_name(problem.precision)},
        {"inputs", describe_inputs(configuration)},
        {"definitions", describe_definitions(problem)},
        {"reactions", describe_reactions(problem)},
        {"conserved", describe_conserved_sums(problem)},
        {"species", species},
        {"boundary", boundary},
        {"method", problem.numerics.method_name()},
        {"method_reason", problem.numerics.method_reason},
        {"scheme", problem.numerics.scheme_name()},
        {"scheme_reason", problem.numerics.scheme_reason},
        {"advice", advice},
        {"reaction",
         splits ? Json(reaction_names[static_cast<std::size_t>(problem.numerics.reaction_method)]) : Json()},
        {"substeps", splits ? Json(problem.numerics.substeps) : Json()},
        {"steps", problem.clock.is_automatic ? Json() : Json(configuration.end)},
        {"step_control", std::array{"none", "watched", "adaptive"}.at(static_cast<std::size_t>(problem.step_control))},
        {"tolerance", problem.step_control == StepControl::none ? Json() : Json(problem.tolerance)},
        {"device", placement.assignments.empty() ? Json() : Json(describe_device(placement.assignments[0].device))},
        {"devices", describe_assignments(placement)},
        {"layout", describe_layout(problem, plan)},
        {"exchange", describe_exchange(placement)},
        {"halo", describe_halo(problem, plan.decomposition)},
        {"route", describe_ffts(plan)},
        {"passes", passes},
        {"passes_per_step", plan.implicit ? Json() : Json(passes_per_step(plan))},
        {"device_bytes", placement.needed_bytes},
        {"spare_device_bytes", placement.fullest_device_bytes() - placement.needed_bytes},
        {"directory", directory.string()},
        {"frames", configuration.frames.count_until(configuration.end)},
        {"rows", configuration.rows.count_until(configuration.end)},
        {"disk_bytes", std::ceil(disk_bytes(configuration))}};
}

}  // namespace dapple
