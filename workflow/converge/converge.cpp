#include "workflow/converge/converge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include "solver/analysis/convergence.hpp"
#include "solver/analysis/sampling.hpp"
#include "solver/model/accuracy.hpp"
#include "solver/model/membranes/resampling.hpp"
#include "solver/runtime/placement.hpp"
#include "solver/space/discretisation.hpp"
#include "workflow/config/overrides.hpp"
#include "workflow/converge/history_errors.hpp"
#include "workflow/converge/trial.hpp"
#include "workflow/describe/descriptions.hpp"

namespace dapple {
namespace {

using Json = nlohmann::ordered_json;

constexpr double tolerance_divisor = 10, fewest_finer_steps = 256;

/// It is the given step that is measured, so nothing may replace it.
Problem unwatched(Problem problem) {
    if (problem.step_control == StepControl::watched) problem.step_control = StepControl::none;
    return problem;
}

/// Another step or grid draws other random numbers, so the runs would differ however fine both were.
void refuse_chance(Value& document, const Configuration& configuration) {
    const Problem& problem = configuration.problem;
    const auto refuse = [](const SourceText& noise, const std::string& remedy) {
        noise.refuse(fmt::format(
            "converge cannot treat noise, which differs on another step or grid; {} tests the rest", remedy));
    };
    if (const OptionalText& molecules = problem.model->molecules) refuse(*molecules, "a model without this key");
    for (std::size_t s = 0; s < problem.model->species.size(); ++s) {
        const Species& own = problem.species[s];
        const Model::Species& written = problem.model->species[s];
        if (written.noise && (own.fluctuates || !problem.graph[own.noise].is_zero()))
            refuse(*written.noise, fmt::format("--set {}=0", written.noise->path));
        if (written.conserved_noise && !problem.graph[own.conserved_noise].is_zero())
            refuse(*written.conserved_noise, fmt::format("--set {}=0", written.conserved_noise->path));
    }
    for (const Event& event : problem.events) {
        const double first = problem.clock.time(problem.clock.moment_after(event.first));
        for (const auto& [species, formula] : event.new_values) {
            if (first > problem.clock.time(configuration.end) || (problem.graph[formula].uses & uses_random) == 0)
                continue;
            document.section("events").refuse(
                fmt::format("converge cannot treat the random event that sets {} at t = {:.12g}, which differs on "
                            "another step or grid",
                            problem.species[species].name, first));
        }
    }
}

std::string points_setting(const Index3& points, const Grid& grid) {
    return fmt::format("domain.points=[{}]", fmt::join(grid.on_axes(points), ", "));
}

HostField<double> on_finer_grid(HostField<double> field, const Problem& finer, std::size_t species) {
    if (const std::optional<Grid>& box = finer.locations.box) {
        const auto [nx, ny, nz] = box->points;
        return resample_in_location(field, {nx / 2, ny / 2, divide_up(nz, 2)}, finer, finer.species[species].location);
    }
    return discretisation_of(finer).resample(std::move(field), finer, finer.species[species]);
}

/// The errors of one species at each time of runs.
struct Errors {
    Bounds range;
    std::vector<Difference> step, grid;
    std::vector<Difference> precision;  ///< Only of a run in single precision.
};

/// The runs. They are compared at as many times as the host can keep states for, since a front may pass and
/// leave only a state of rest.
class ComparedRuns {
public:
    ComparedRuns(const Configuration& configuration, const DeviceRequest& request, Listener& listener)
        : problem_(configuration.problem), request_(request), listener_(listener), errors_(problem_.species.size()) {
        constexpr std::size_t kept_values = std::size_t{1} << 26, fewest = 4, most = 32;
        const auto parts =
            static_cast<Step>(std::clamp(kept_values / volume(problem_.grid.points) / errors_.size(), fewest, most));
        for (Step part = 0; part <= parts; ++part) {
            const double duration =
                duration_named(configuration.end) * static_cast<double>(part) / static_cast<double>(parts);
            stops_.push_back(problem_.clock.is_automatic ? name_of_duration(duration)
                                                         : configuration.end * part / parts);
        }
        stops_.erase(std::unique(stops_.begin(), stops_.end()), stops_.end());
    }

    void run_as_configured() {
        run("as configured", unwatched(problem_), {}, stops_, "Try a smaller time.dt", [&](std::size_t, State state) {
            for (std::size_t s = 0; s < state.size(); ++s) errors_[s].range.include(bounds_of(state[s]));
            states_.push_back(std::move(state));
        });
    }

    void run_with_finer_steps() {
        const bool is_adaptive = problem_.step_control == StepControl::adaptive;
        Problem finer = problem_.clock.is_automatic ? problem_ : with_half_step(problem_);
        finer.tolerance /= tolerance_divisor;
        // Two runs agree if both pass over a pulse, so this one is checked, and has a limit of its own on the step.
        if (!is_adaptive) finer.step_control = StepControl::watched;
        finer.longest_step = (problem_.clock.time(stops_.back()) - problem_.clock.start) / fewest_finer_steps;
        std::vector<Step> stops = stops_;
        for (Step& stop : stops) stop *= problem_.clock.is_automatic ? 1 : 2;
        const double factor =
            is_adaptive ? 1 / (1 - 1 / tolerance_divisor) : error_per_difference(accuracy_of(problem_).order);
        run(is_adaptive ? "with a tenth of the tolerance" : "with half the step", finer, states_[0], stops,
            "The solution itself may blow up, which the longer step hides", [&](std::size_t stop, const State& state) {
                for (std::size_t s = 0; stop > 0 && s < state.size(); ++s) {
                    const Difference found = difference(states_[stop][s], state[s]);
                    errors_[s].step.push_back({factor * found.largest, factor * found.rms});
                    errors_[s].range.include(bounds_of(state[s]));
                }
            });
    }

    /// Single precision loses a change below half a unit in the last place, and loses it alike with any step or grid.
    void run_in_double() {
        Problem precise = problem_;
        precise.precision = Precision::float64;
        try {
            run("in double precision", unwatched(precise), states_[0], stops_, "Single precision hides that",
                [&](std::size_t stop, const State& state) {
                    for (std::size_t s = 0; stop > 0 && s < state.size(); ++s) {
                        errors_[s].precision.push_back(difference(states_[stop][s], state[s]));
                        errors_[s].range.include(bounds_of(state[s]));
                    }
                });
        } catch (const DeviceError& error) {
            for (Errors& errors : errors_) errors.precision.clear();
            notes_.push_back(fmt::format("what single precision loses was not measured, since {}", error.what()));
        }
    }

    /// Compared at the finer points, since aliasing cannot be seen at the coarser ones.
    void run_on_finer_grid(Problem finer) {
        for (const std::string& formula : average_badly_sampled(finer)) {
            notes_.push_back(
                fmt::format("{} jumps or is narrower than the grid, so the finer run took its averages over the cells; "
                            "a smooth formula converges faster",
                            formula));
        }
        for (const std::string& formula : find_hidden_features(finer, problem_.clock.time(stops_.back()))) {
            notes_.push_back(
                fmt::format("{} has a feature that both grids miss, so the error of the grid is not known", formula));
            misses_feature_ = true;
        }
        const auto refined = [&](std::size_t stop, std::size_t s) {
            return on_finer_grid(std::move(states_[stop][s]), finer, s);
        };
        const State start = finer_start(finer);
        run("with twice the points", unwatched(finer), start, stops_,
            "Explicit derivatives need a smaller time.dt on a finer grid: try a quarter of it. A jump in an initial "
            "field also overshoots between the points; smooth it",
            [&](std::size_t stop, const State& state) {
                for (std::size_t s = 0; stop > 0 && s < state.size(); ++s) {
                    errors_[s].grid.push_back(difference(refined(stop, s), state[s]));
                    errors_[s].range.include(bounds_of(state[s]));
                }
            });
    }

    [[nodiscard]] const std::vector<Errors>& errors() const { return errors_; }
    [[nodiscard]] std::vector<double> times() const {
        std::vector<double> times;
        for (std::size_t stop = 1; stop < stops_.size(); ++stop) times.push_back(problem_.clock.time(stops_[stop]));
        return times;
    }

    [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
    [[nodiscard]] bool misses_feature() const { return misses_feature_; }

private:
    /// None, for a start from the formulas. Random numbers differ on another grid, so the part that is random comes
    /// from the coarser one.
    State finer_start(const Problem& finer) {
        const auto is_random = [&](const Species& species) {
            return (problem_.graph[species.initial].uses & uses_random) != 0;
        };
        if (std::ranges::none_of(problem_.species, is_random)) return {};
        const auto expected_start = [&](const Problem& problem) {
            State state;
            run_trial(without_random_start(problem), request_, {}, {0}, listener_,
                      [&](std::size_t, Simulation& simulation) { state = read_state(simulation); });
            return state;
        };
        const State coarse = expected_start(problem_);
        State start = expected_start(finer);
        for (std::size_t s = 0; s < start.size(); ++s) {
            const auto refined = [&](const HostField<double>& field) {
                HostField<double> copy(field.points());
                add_to(copy, 1, field);
                return on_finer_grid(std::move(copy), finer, s);
            };
            add_to(start[s], -1, refined(coarse[s]));
            add_to(start[s], 1, refined(states_[0][s]));
        }
        return start;
    }

    void run(std::string_view name, const Problem& problem, const State& start, const std::vector<Step>& stops,
             std::string_view advice, const std::function<void(std::size_t, State)>& inspect) const {
        const std::string steps = problem.step_control == StepControl::adaptive
                                      ? fmt::format("steps within {:g}", problem.tolerance)
                                      : fmt::format("{} steps of {}", stops.back(), problem.clock.dt);
        listener_.note(fmt::format("running {}: {} points, {}", name, describe_points(problem.box()), steps));
        const auto read = [&](std::size_t stop, Simulation& simulation) { inspect(stop, read_state(simulation)); };
        try {
            on_fit_devices(request_, listener_, [&] { run_trial(problem, request_, start, stops, listener_, read); });
        } catch (const Divergence& divergence) {
            throw Divergence(fmt::format("the run {} diverged: {}. {}", name, divergence.what(), advice));
        }
    }

    const Problem& problem_;
    const DeviceRequest& request_;
    Listener& listener_;
    std::vector<Step> stops_;
    std::vector<State> states_;  ///< Of the run as configured, at each stop.
    std::vector<Errors> errors_;
    std::vector<std::string> notes_;
    bool misses_feature_ = false;
};

Json describe_differences(const std::vector<Difference>& differences, const Bounds& range) {
    Json largest = Json::array(), rms = Json::array();
    double worst = 0;
    for (const Difference& found : differences) {
        largest.push_back(found.largest);
        rms.push_back(found.rms);
        worst = std::max(worst, found.largest);
    }
    return {
        {"error", worst}, {"share", worst == 0 ? 0 : worst / error_scale(range)}, {"largest", largest}, {"rms", rms}};
}

/// Whether an error over the tolerance is small enough for rounding to have piled it up, step by step.
bool may_be_rounding(const Configuration& configuration, const Json& error, const Bounds& range, double tolerance) {
    const double ulp = configuration.problem.precision == Precision::float32 ? 0x1p-23 : 0x1p-52;
    const double piled_up =
        4 * ulp * range.magnitude() *
        std::sqrt(configuration.problem.clock.is_automatic ? 1000 : static_cast<double>(configuration.end));
    return error["share"].get<double>() > tolerance && error["error"].get<double>() < piled_up;
}

Json report_errors(Value& document, const Configuration& configuration, const ComparedRuns& runs,
                   const std::vector<HistoryError>& histories, double tolerance) {
    const Problem& problem = configuration.problem;
    Json species, notes = runs.notes(), settings = Json::array();
    double step_share = 0, grid_share = 0, precision_share = 0;
    bool has_rounding = false;
    for (std::size_t s = 0; s < problem.species.size(); ++s) {
        const auto& [range, step, grid, precision] = runs.errors()[s];
        const Json of_step = describe_differences(step, range), of_grid = describe_differences(grid, range);
        species[problem.species[s].name] = {{"range", error_scale(range)}, {"step", of_step}, {"grid", of_grid}};
        if (!precision.empty()) {
            const Json& lost = species[problem.species[s].name]["precision"] = describe_differences(precision, range);
            precision_share = std::max(precision_share, lost["share"].get<double>());
        }
        step_share = std::max(step_share, of_step["share"].get<double>());
        grid_share = std::max(grid_share, of_grid["share"].get<double>());
        has_rounding = has_rounding || may_be_rounding(configuration, of_step, range, tolerance) ||
                       may_be_rounding(configuration, of_grid, range, tolerance);
    }
    Json of_histories;
    for (const auto& [name, size, error] : histories) {
        of_histories[name] = {{"size", size}, {"step", {{"error", error}, {"share", error == 0 ? 0 : error / size}}}};
        step_share = std::max(step_share, error == 0 ? 0 : error / size);
    }
    if (std::max(step_share, grid_share) > unrelated_error) {
        notes.push_back(
            "the runs have parted ways, so the true error may be greater. Chaos and growth from noise magnify any "
            "error; try an earlier time.end");
    }
    if (runs.misses_feature()) grid_share = std::max(grid_share, 1.0);
    if (has_rounding) notes.push_back("errors this small may be rounding, which only a higher precision lowers");

    const bool is_adaptive = problem.step_control == StepControl::adaptive;
    const std::size_t divisor = is_adaptive ? 1 : step_divisor(accuracy_of(problem).order, step_share, tolerance);
    const double step_tolerance =
        is_adaptive ? step_tolerance_needed(problem, step_share, tolerance) : problem.tolerance;
    const double dt = problem.clock.dt / static_cast<double>(divisor);
    const Index3 points = points_needed(problem.box(), grid_share, tolerance);
    const Precision precision = precision_share > tolerance ? Precision::float64 : problem.precision;
    if (precision != problem.precision) settings.push_back("precision=double");
    if (step_tolerance != problem.tolerance) settings.push_back(fmt::format("time.tolerance={:g}", step_tolerance));
    if (divisor > 1) settings.push_back(fmt::format("time.dt={:.15g}", dt));
    if (divisor > 1 && document.section("time").find("steps") != nullptr)
        settings.push_back(fmt::format("time.steps={}", configuration.end * static_cast<Step>(divisor)));
    if (points != problem.box().points) settings.push_back(points_setting(points, problem.box()));
    Json data{{"scheme", problem.numerics.scheme_name()},
              {"order", accuracy_of(problem).order},
              {"dt", problem.clock.dt},
              {"points", problem.box().on_axes(problem.box().points)},
              {"precision", precision_name(problem.precision)},
              {"times", runs.times()},
              {"tolerance", tolerance},
              {"species", species},
              {"converged", settings.empty()},
              {"suggested",
               {{"dt", dt},
                {"points", problem.box().on_axes(points)},
                {"precision", precision_name(precision)},
                {"settings", settings}}},
              {"notes", notes}};
    if (!histories.empty()) data["histories"] = of_histories;
    if (is_adaptive) data["step_tolerance"] = problem.tolerance, data["suggested"]["step_tolerance"] = step_tolerance;
    if (problem.clock.is_automatic) data["dt"] = data["suggested"]["dt"] = nullptr;
    return data;
}

}  // namespace

Json converge(const RunRequest& run, double tolerance, Listener& listener) {
    if (!(tolerance >= 1e-16 && tolerance < 1))
        throw InputError(fmt::format("--tolerance: expected a share from 1e-16 to below 1, not {}", tolerance));
    Value document = read_target(run);
    apply_request(document, run);
    const ReadingContext context{{Path(run.target).parent_path()}};
    Configuration configuration = read_configuration(document, context);
    const Problem with_outputs = configuration.problem;
    configuration.problem.drop_outputs();
    const Problem& problem = configuration.problem;
    const DeviceRequest request = requested_devices(run, configuration);
    refuse_chance(document, configuration);
    if (configuration.end == 0) document.section("time").refuse("converge needs a run of at least one step");

    std::optional<Problem> controlled;
    if (!with_outputs.histories.empty()) {
        Value finer = document;
        apply_overrides(finer, {fmt::format("time.tolerance={}", std::max(problem.tolerance / tolerance_divisor,
                                                                          least_tolerance(problem.precision)))});
        controlled = read_configuration(std::move(finer), context).problem;
    }

    // Read afresh, since the point counts decide how some terms are treated.
    const auto [nx, ny, nz] = problem.box().points;
    apply_overrides(document, {points_setting({2 * nx, 2 * ny, 2 * nz}, problem.box())});
    if (problem.numerics.method != Method::spectral)
        document.section("domain").or_default("method", configuration.problem.numerics.method_name());
    Problem finer = read_configuration(document, context).problem;
    finer.drop_outputs();

    ComparedRuns runs(configuration, request, listener);
    runs.run_as_configured();
    runs.run_with_finer_steps();
    if (problem.precision == Precision::float32) runs.run_in_double();
    runs.run_on_finer_grid(std::move(finer));
    const std::vector<HistoryError> histories =
        controlled ? history_errors(unwatched(with_outputs), *controlled, configuration.end, request, listener)
                   : std::vector<HistoryError>{};
    return report_errors(document, configuration, runs, histories, tolerance);
}

}  // namespace dapple
