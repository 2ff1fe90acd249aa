#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "app/commands/options.hpp"
#include "app/config/overrides.hpp"
#include "app/config/yaml_reader.hpp"
#include "app/console.hpp"
#include "app/run/descriptions.hpp"
#include "app/run/placement.hpp"
#include "app/run/trial.hpp"
#include "solver/analysis/convergence.hpp"
#include "solver/analysis/sampling.hpp"
#include "solver/model/resample.hpp"

namespace dapple {
namespace {

using Json = nlohmann::ordered_json;

/// Another step or grid draws other random numbers, so the runs would differ however fine both were.
void refuse_chance(Value& document, const Configuration& configuration) {
    const Problem& problem = configuration.problem;
    for (const Species& species : problem.species) {
        for (const auto& [key, formula] :
             {std::pair("noise", species.noise), {"conserved_noise", species.conserved_noise}}) {
            if (problem.graph[formula].is_zero()) continue;
            document.section("species")
                .section(species.name)
                .section(key)
                .refuse(fmt::format("converge cannot treat noise, which differs on another step or grid; --set "
                                    "species.{}.{}=0 tests the rest",
                                    species.name, key));
        }
    }
    for (const Event& event : problem.events) {
        for (const auto& [species, formula] : event.assignments) {
            if (event.first > configuration.end || (problem.graph[formula].uses & uses_random) == 0) continue;
            document.section("events").refuse(
                fmt::format("converge cannot treat the random event that sets {} at t = {:.12g}, which differs on "
                            "another step or grid",
                            problem.species[species].name, problem.clock.time(event.first)));
        }
    }
}

std::string points_setting(const Index3& points, const Grid& grid) {
    return fmt::format("domain.points=[{}]", fmt::join(grid.on_axes(points), ", "));
}

/// The errors of one species at each time of comparison.
struct Errors {
    Bounds range;
    std::vector<Difference> step, grid;
    std::vector<Difference> precision;  ///< Only of a run in single precision.
};

/// The runs. They are compared at as many times as the host can keep states for, since a front may pass and
/// leave only a state of rest.
class Comparison {
public:
    Comparison(const Configuration& configuration, const DeviceRequest& request)
        : problem_(configuration.problem), request_(request), errors_(problem_.species.size()) {
        constexpr std::size_t kept_values = std::size_t{1} << 26, fewest = 4, most = 32;
        const auto parts =
            static_cast<Step>(std::clamp(kept_values / volume(problem_.grid.points) / errors_.size(), fewest, most));
        for (Step part = 0; part <= parts; ++part) stops_.push_back(configuration.end * part / parts);
        stops_.erase(std::unique(stops_.begin(), stops_.end()), stops_.end());
    }

    void run_as_configured() {
        run("as configured", problem_, {}, stops_, "Try a smaller time.dt", [&](std::size_t, State state) {
            for (std::size_t s = 0; s < state.size(); ++s) errors_[s].range.include(bounds_of(state[s]));
            states_.push_back(std::move(state));
        });
    }

    void run_with_half_step() {
        std::vector<Step> stops = stops_;
        for (Step& stop : stops) stop *= 2;
        const double factor = error_per_difference(problem_.scheme);
        run("with half the step", with_half_step(problem_), states_[0], stops,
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
            run("in double precision", precise, states_[0], stops_, "Single precision hides that",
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
        const auto refined = [&](std::size_t stop, std::size_t s) {
            return resample(std::move(states_[stop][s]), finer, finer.species[s]);
        };
        const State start = finer_start(finer);
        run("with twice the points", finer, start, stops_,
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
            run_trial(without_random_start(problem), request_, {}, {0},
                      [&](std::size_t, State own) { state = std::move(own); });
            return state;
        };
        const State coarse = expected_start(problem_);
        State start = expected_start(finer);
        for (std::size_t s = 0; s < start.size(); ++s) {
            const auto refined = [&](const HostField<double>& field) {
                HostField<double> copy(field.points());
                add_to(copy, 1, field);
                return resample(std::move(copy), finer, finer.species[s]);
            };
            add_to(start[s], -1, refined(coarse[s]));
            add_to(start[s], 1, refined(states_[0][s]));
        }
        return start;
    }

    void run(std::string_view name, const Problem& problem, const State& start, const std::vector<Step>& stops,
             std::string_view advice, const std::function<void(std::size_t, State)>& look) const {
        say(fmt::format("running {}: {} points, {} steps of {}", name, describe_points(problem.grid), stops.back(),
                        problem.clock.dt));
        try {
            on_fit_devices(request_, [&] { run_trial(problem, request_, start, stops, look); });
        } catch (const Divergence& divergence) {
            throw Divergence(fmt::format("the run {} diverged: {}. {}", name, divergence.what(), advice));
        }
    }

    const Problem& problem_;
    const DeviceRequest& request_;
    std::vector<Step> stops_;
    std::vector<State> states_;  ///< Of the run as configured, at each stop.
    std::vector<Errors> errors_;
    std::vector<std::string> notes_;
};

Json describe(const std::vector<Difference>& differences, const Bounds& range) {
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
    const double piled_up = 4 * ulp * range.magnitude() * std::sqrt(static_cast<double>(configuration.end));
    return error["share"].get<double>() > tolerance && error["error"].get<double>() < piled_up;
}

Json report(Value& document, const Configuration& configuration, const Comparison& comparison, double tolerance) {
    const Problem& problem = configuration.problem;
    Json species, notes = comparison.notes(), settings = Json::array();
    double step_share = 0, grid_share = 0, precision_share = 0;
    bool has_rounding = false;
    for (std::size_t s = 0; s < problem.species.size(); ++s) {
        const auto& [range, step, grid, precision] = comparison.errors()[s];
        const Json of_step = describe(step, range), of_grid = describe(grid, range);
        species[problem.species[s].name] = {{"range", error_scale(range)}, {"step", of_step}, {"grid", of_grid}};
        if (!precision.empty()) {
            const Json& lost = species[problem.species[s].name]["precision"] = describe(precision, range);
            precision_share = std::max(precision_share, lost["share"].get<double>());
        }
        step_share = std::max(step_share, of_step["share"].get<double>());
        grid_share = std::max(grid_share, of_grid["share"].get<double>());
        has_rounding = has_rounding || may_be_rounding(configuration, of_step, range, tolerance) ||
                       may_be_rounding(configuration, of_grid, range, tolerance);
    }
    if (std::max(step_share, grid_share) > unrelated_error) {
        notes.push_back(
            "the runs have parted ways, so the true error may be greater. Chaos and growth from noise magnify any "
            "error; try an earlier time.end");
    }
    if (has_rounding) notes.push_back("errors this small may be rounding, which only a higher precision lowers");

    const std::size_t divisor = step_divisor(problem.scheme, step_share, tolerance);
    const double dt = problem.clock.dt / static_cast<double>(divisor);
    const Index3 points = points_needed(problem.grid, grid_share, tolerance);
    const Precision precision = precision_share > tolerance ? Precision::float64 : problem.precision;
    if (precision != problem.precision) settings.push_back("precision=double");
    if (divisor > 1) settings.push_back(fmt::format("time.dt={:.15g}", dt));
    if (divisor > 1 && document.section("time").find("steps") != nullptr)
        settings.push_back(fmt::format("time.steps={}", configuration.end * static_cast<Step>(divisor)));
    if (points != problem.grid.points) settings.push_back(points_setting(points, problem.grid));
    return {{"scheme", problem.scheme_name()},
            {"order", order_of(problem.scheme)},
            {"dt", problem.clock.dt},
            {"points", problem.grid.on_axes(problem.grid.points)},
            {"precision", precision_name(problem.precision)},
            {"times", comparison.times()},
            {"tolerance", tolerance},
            {"species", species},
            {"converged", settings.empty()},
            {"suggested",
             {{"dt", dt},
              {"points", problem.grid.on_axes(points)},
              {"precision", precision_name(precision)},
              {"settings", settings}}},
            {"notes", notes}};
}

std::string as_text(const Json& data, const Problem& problem) {
    const bool shows_precision = data["species"].front().contains("precision");
    const auto row = fmt::runtime(shows_precision ? "{:<11} {:<10} {:<20} {:<20} {}\n" : "{:<11} {:<10} {:<20} {}\n");
    const auto percent = [](const Json& share) { return fmt::format("{:.2g}%", 100 * share.get<double>()); };
    const auto cell = [&](const Json& error) {
        return fmt::format("{:.1e} ({})", error["error"].get<double>(),
                           error["share"].get<double>() > 0.99 ? "all of it" : percent(error["share"]));
    };
    std::string text = fmt::format("largest errors at {} times up to t = {:.6g}\n\n", data["times"].size(),
                                   data["times"].back().get<double>());
    text += fmt::format(row, "species", "range", "error of the step", "error of the grid", "error of the precision");
    for (const auto& species : data["species"].items()) {
        const Json& errors = species.value();
        text +=
            fmt::format(row, species.key(), fmt::format("{:.3g}", errors["range"].get<double>()), cell(errors["step"]),
                        cell(errors["grid"]), shows_precision ? cell(errors["precision"]) : "");
    }
    const Json& suggested = data["suggested"];
    const auto verdict = [&](const char* key, const std::string& wanted) {
        return data[key] == suggested[key]
                   ? fmt::format("is within {} of the range", percent(data["tolerance"]))
                   : fmt::format("is not within {} of the range; try {}", percent(data["tolerance"]), wanted);
    };
    text += fmt::format("\nstep        {} {}\n", problem.clock.dt,
                        verdict("dt", fmt::format("{:.15g}", suggested["dt"].get<double>())));
    text += fmt::format(
        "grid        {} {}\n", describe_points(problem.grid),
        verdict("points", fmt::format("{}", fmt::join(suggested["points"].get<std::vector<std::size_t>>(), " x "))));
    if (shows_precision) text += fmt::format("precision   single {}\n", verdict("precision", "double"));
    for (const Json& note : data["notes"]) text += fmt::format("note        {}\n", note.get<std::string>());
    if (suggested["settings"].empty()) return text;
    return text + fmt::format("next        converge again with --set '{}'\n",
                              fmt::join(suggested["settings"].get<std::vector<std::string>>(), "' --set '"));
}

}  // namespace

ExitCode converge_command(const Options& options) {
    if (!(options.tolerance >= 1e-16 && options.tolerance < 1))
        throw InputError(fmt::format("--tolerance: expected a share from 1e-16 to below 1, not {}", options.tolerance));
    Value document = read_yaml_file(options.target);
    apply_options(document, options);
    const Surroundings surroundings{{Path(options.target).parent_path()}};
    const Configuration configuration = read_configuration(document, surroundings);
    const Problem& problem = configuration.problem;
    const DeviceRequest request = requested_devices(options, configuration);
    refuse_chance(document, configuration);
    if (configuration.end == 0) document.section("time").refuse("converge needs a run of at least one step");

    // Read afresh, since the point counts decide how some terms are treated.
    const auto [nx, ny, nz] = problem.grid.points;
    apply_overrides(document, {points_setting({2 * nx, 2 * ny, 2 * nz}, problem.grid)});
    Problem finer = read_configuration(document, surroundings).problem;

    Comparison comparison(configuration, request);
    comparison.run_as_configured();
    comparison.run_with_half_step();
    if (problem.precision == Precision::float32) comparison.run_in_double();
    comparison.run_on_finer_grid(std::move(finer));
    const Json data = report(document, configuration, comparison, options.tolerance);
    options.json ? print_json(data) : print_data(as_text(data, problem));
    return ExitCode::finished;
}

}  // namespace dapple
