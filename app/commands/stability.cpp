#include "solver/analysis/stability.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "app/commands/dispersion_plot.hpp"
#include "app/commands/options.hpp"
#include "app/console.hpp"
#include "app/console_listener.hpp"
#include "app/kernel_cache.hpp"
#include "workflow/branch/run_stability.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/describe/stability_report.hpp"

namespace dapple {
namespace {

class TextReport {
public:
    explicit TextReport(const Medium& medium)
        : problem_(medium.problem), grid_(problem_.grid), has_shape_(medium.shaped && medium.shaped->shape) {}

    std::string operator()(const Stability& stability) {
        add("initial mean", list_values(stability.initial_mean));
        for (const std::vector<double>& weights : stability.conserved)
            add("conserved", describe_sum(weights) + ", so it keeps its initial mean");
        if (const auto omissions = list_omissions(problem_); !omissions.empty())
            add("left out", fmt::format("{}", fmt::join(omissions, ", ")));
        if (stability.states.empty()) add("states", "no uniform steady state was found");
        for (std::size_t i = 0; i < stability.states.size(); ++i) {
            const StateStability& state = stability.states[i];
            text_ += "\n";
            add(fmt::format("state {}", i + 1),
                list_values(state.values) +
                    (i == 0 && stability.states.size() > 1 ? ", nearest to the initial mean" : ""));
            if (state.is_in_family)
                add("  family", "one of a continuum of states; none beside it is nearer to that mean");
            state.obstacle ? add("  unknown", *state.obstacle) : add_findings(state, i == 0);
        }
        if (stability.has_more_states) text_ += "\nMore states lie further from the initial mean.\n";
        return text_;
    }

private:
    void add(std::string_view label, std::string_view line) { text_ += fmt::format("{:<15}{}\n", label, line); }

    [[nodiscard]] std::string list_values(const std::vector<double>& values) const {
        std::vector<std::string> items;
        for (std::size_t s = 0; s < values.size(); ++s) {
            items.push_back(problem_.species[s].name +
                            (std::isnan(values[s]) ? " unknown" : fmt::format(" = {:.6g}", values[s])));
        }
        return fmt::format("{}", fmt::join(items, ", "));
    }

    [[nodiscard]] std::string describe_sum(const std::vector<double>& weights) const {
        std::string sum;
        for (std::size_t s = 0; s < weights.size(); ++s) {
            if (weights[s] == 0) continue;
            const std::string factor = fmt::format("{:.6g}*", std::abs(weights[s]));
            if (!sum.empty()) sum += weights[s] < 0 ? " - " : " + ";
            sum += (factor == "1*" ? "" : factor) + problem_.species[s].name;
        }
        return sum;
    }

    static std::string list_eigenvalues(const Wave& wave) {
        std::vector<std::string> items;
        for (const auto value : wave.eigenvalues) {
            const double growth = std::abs(value.real()) > wave.noise ? value.real() : 0;
            if (value.imag() == 0) items.push_back(fmt::format("{:.4g}", growth));
            if (value.imag() > 0) items.push_back(fmt::format("{:.4g} +- {:.4g}i", growth, value.imag()));
        }
        return fmt::format("{}", fmt::join(items, ", "));
    }

    static std::string describe(const Wave& wave) {
        std::string text = fmt::format("wavelength {:.4g} (k = {:.4g}), growth rate {:.4g}", wave.wavelength(),
                                       wave.wavenumber(), wave.growth());
        if (wave.frequency() == 0) return text;
        return text + fmt::format(", period {:.4g}", 2 * std::numbers::pi / wave.frequency());
    }

    void add_findings(const StateStability& state, bool is_nearest) {
        const KindWords& leading = words_for(leading_kind(state));
        add("  instability", fmt::format("{}: {}", leading.name, leading.meaning));
        for (std::size_t i = 1; i < state.kinds.size(); ++i)
            add("  also", fmt::format("{}: {}", words_for(state.kinds[i]).name, words_for(state.kinds[i]).meaning));
        if (state.is_marginal) add("  marginal", "a growth rate is all but 0, so nonlinear terms may decide");
        add("  at k = 0", "eigenvalues " + list_eigenvalues(state.uniform));
        if (!is_nearest && !state.pattern) return;
        if (!state.is_isotropic && grid_.dimensions > 1) {
            std::vector<double> direction = grid_.on_axes(state.direction);
            for (double& part : direction) part = std::round(1000 * part) / 1000 + 0.0;  // never -0
            add("  direction", fmt::format("({}); other directions differ", fmt::join(direction, ", ")));
        }
        for (const Band& band : state.bands) {
            add("  growing", fmt::format("k from {:.4g} {}", band.from,
                                         std::isfinite(band.to) ? fmt::format("to {:.4g}", band.to) : "up"));
        }
        if (state.pattern) add_pattern(*state.pattern);
        text_ += "\n" + plot_dispersion(state.curve);
    }

    [[nodiscard]] std::string describe_modes(const Pattern& pattern) const {
        if (pattern.fastest_in_box) return "holds it; its fastest mode has " + describe(*pattern.fastest_in_box);
        if (!pattern.knows_modes) return "its modes are not known, since growth depends on the direction";
        return fmt::format("none of its modes makes this pattern; enlarge domain.{}", has_shape_ ? "shape" : "size");
    }

    void add_pattern(const Pattern& pattern) {
        if (pattern.scale == Pattern::Scale::shortest) {
            add("  fastest", "the shortest waves, so the model has no scale of its own");
        } else {
            add("  fastest", pattern.scale == Pattern::Scale::peak ? describe(pattern.fastest) : "the longest waves");
            add(has_shape_ ? "  shape" : "  box", describe_modes(pattern));
        }
        const GridFit& fit = pattern.grid;
        if (!fit.points) return add("  grid", "cannot resolve it, since the shortest waves grow too; add diffusion");
        if (!std::isfinite(fit.points_per_wavelength)) return;
        const std::string density = fmt::format("{:.3g} points per wavelength", fit.points_per_wavelength);
        if (fit.is_resolved)
            return add("  grid",
                       "resolves it, with " + density + "; a steep pattern needs more, so ask 'dapple converge'");
        add("  grid", fmt::format("too coarse, with {}{}; try --set 'domain.points=[{}]'", density,
                                  fit.holds_band ? "" : " and growing waves beyond it",
                                  fmt::join(grid_.on_axes(*fit.points), ", ")));
    }

    const Problem& problem_;
    const Grid& grid_;
    bool has_shape_;
    std::string text_;
};

ExitCode report_on_run(const Options& options) {
    ConsoleListener listener;
    list_devices();
    const RestartOnCrash restart;
    const nlohmann::ordered_json data = stability_of_run(options, options.eigenvalues, listener);
    std::string text = fmt::format("the fastest disturbances of the state at t = {:.12g}\n\n{:<16}{}\n",
                                   data["time"].get<double>(), "growth rate", "frequency");
    for (const auto& value : data["eigenvalues"])
        text += fmt::format("{:<16.8g}{:.8g}\n", value[0].get<double>(), value[1].get<double>());
    const auto unstable = data["unstable"].get<std::size_t>();
    text += unstable == 0 ? "\nnone of them grows\n" : fmt::format("\nunstable: {} of these grow\n", unstable);
    options.json ? print_json(data) : print_data(text);
    return ExitCode::finished;
}

}  // namespace

ExitCode stability_command(const Options& options) {
    if (std::filesystem::is_directory(options.target)) return report_on_run(options);
    Value document = read_yaml_file(options.target);
    apply_request(document, options);
    const Medium medium = read_medium(std::move(document), Path(options.target).parent_path());
    Stability stability;
    try {
        stability = analyse_stability(medium);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", options.target, error.what()));
    }
    options.json ? print_json(report_stability(medium.problem, stability)) : print_data(TextReport(medium)(stability));
    return ExitCode::finished;
}

}  // namespace dapple
