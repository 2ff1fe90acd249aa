#include "workflow/describe/stability_report.hpp"

#include <fmt/format.h>

namespace dapple {

using Json = nlohmann::ordered_json;

const KindWords& words_for(Instability kind) {
    static constexpr auto words = std::to_array<KindWords>({{"none", "no small disturbance grows"},
                                                            {"Turing", "a stationary pattern grows"},
                                                            {"wave", "a travelling or oscillating pattern grows"},
                                                            {"Hopf", "the whole box starts to oscillate"},
                                                            {"uniform", "the whole box drifts away from this state"}});
    return words.at(static_cast<std::size_t>(kind));
}

Instability leading_kind(const StateStability& state) {
    return state.kinds.empty() ? Instability::none : state.kinds[0];
}

std::vector<std::string> list_omissions(const Problem& problem) {
    std::vector<std::string> omissions;
    for (const Species& species : problem.species) {
        for (const auto& [key, formula] : {std::pair("noise", species.noise),
                                           {"conserved_noise", species.conserved_noise},
                                           {"cutoff", species.cutoff}}) {
            if (!problem.graph[formula].is_number(0))
                omissions.push_back(fmt::format("species.{}.{}", species.name, key));
        }
    }
    for (const Fluctuation& own : problem.fluctuations) {
        if (own.name.starts_with("species.")) omissions.push_back(own.name);
    }
    if (problem.model->molecules) omissions.emplace_back("molecules");
    if (!problem.events.empty()) omissions.emplace_back("events");
    return omissions;
}

namespace {

/// Numbers that are not finite become null.
class JsonReport {
public:
    explicit JsonReport(const Problem& problem) : problem_(problem) {}

    Json operator()(const Stability& stability) const {
        Json conserved = Json::array(), states = Json::array();
        for (const std::vector<double>& weights : stability.conserved) conserved.push_back(by_species(weights));
        for (const StateStability& state : stability.states) states.push_back(describe(state));
        return {{"initial_mean", by_species(stability.initial_mean)},
                {"conserved", conserved},
                {"left_out", list_omissions(problem_)},
                {"more_states", stability.has_more_states},
                {"states", states}};
    }

private:
    [[nodiscard]] Json by_species(const std::vector<double>& values) const {
        Json named;
        for (std::size_t s = 0; s < values.size(); ++s) named[problem_.species[s].name] = values[s];
        return named;
    }

    [[nodiscard]] Json describe(const Wave& wave) const {
        return {{"wavelength", wave.wavelength()},
                {"wavenumber", wave.wavenumber()},
                {"k", problem_.grid.on_axes(wave.k)},
                {"growth", wave.growth()},
                {"frequency", wave.frequency()}};
    }

    [[nodiscard]] Json describe(const Pattern& pattern) const {
        const GridFit& fit = pattern.grid;
        const bool holds = pattern.fastest_in_box || pattern.scale == Pattern::Scale::shortest;
        return {{"kind", words_for(pattern.kind).name},
                {"scale", std::array{"peak", "longest", "shortest"}.at(static_cast<std::size_t>(pattern.scale))},
                {"fastest", pattern.scale == Pattern::Scale::peak ? describe(pattern.fastest) : Json()},
                {"fastest_in_box", pattern.fastest_in_box ? describe(*pattern.fastest_in_box) : Json()},
                {"box_resolves", holds || pattern.knows_modes ? Json(holds) : Json()},
                {"grid_resolves", fit.is_resolved},
                {"points_per_wavelength", fit.points_per_wavelength},
                {"points_needed", fit.points ? Json(problem_.grid.on_axes(*fit.points)) : Json()}};
    }

    [[nodiscard]] Json describe(const StateStability& state) const {
        Json data{{"values", by_species(state.values)}, {"in_family", state.is_in_family}};
        if (state.obstacle) {
            data.update({{"instability", nullptr}, {"obstacle", *state.obstacle}});
            return data;
        }
        Json kinds = Json::array(), eigenvalues = Json::array(), bands = Json::array(), curve;
        for (const Instability kind : state.kinds) kinds.push_back(words_for(kind).name);
        for (const auto value : state.uniform.eigenvalues) eigenvalues.push_back({value.real(), value.imag()});
        for (const Band& band : state.bands) bands.push_back({band.from, band.to});
        for (const Wave& wave : state.curve) {
            curve["wavenumber"].push_back(wave.wavenumber());
            curve["growth"].push_back(wave.growth());
            curve["frequency"].push_back(wave.frequency());
        }
        data.update({{"instability", words_for(leading_kind(state)).name},
                     {"instabilities", kinds},
                     {"marginal", state.is_marginal},
                     {"uniform_eigenvalues", eigenvalues},
                     {"pattern", state.pattern ? describe(*state.pattern) : Json()},
                     {"isotropic", state.is_isotropic},
                     {"direction", problem_.grid.on_axes(state.direction)},
                     {"bands", bands},
                     {"dispersion", curve}});
        return data;
    }

    const Problem& problem_;
};

}  // namespace

Json report_stability(const Problem& problem, const Stability& stability) { return JsonReport(problem)(stability); }

Medium read_medium(Value document, const Path& folder) {
    // The analysis takes no steps, so nothing speaks against the spectral method where that can serve.
    const ReadingContext context{.inputs = {folder}, .earlier = EarlierNumerics{.keeps_method = true}};
    const auto read = [&] {
        Problem problem = read_configuration(document, context).problem;
        problem.drop_outputs();
        return problem;
    };
    Problem written = read();
    if (written.has_locations())
        written.model->species_entry.refuse(
            "the stability of a uniform medium has no meaning with compartments or surfaces");
    for (std::size_t s = 0; s < written.species.size(); ++s) {
        if (std::ranges::none_of(written.species[s].walls(), [](const BoundaryCondition& wall) {
                return wall.kind >= BoundaryCondition::Kind::fixed;
            }))
            continue;
        const Model::Species& own = written.model->species.at(s);
        own.fixed.entry.value_or(own.entry).refuse(
            "stability cannot treat fixed, influx or outflow walls; remove them, to analyse the medium far from "
            "them");
    }
    for (const char* key : {"shape", "symmetry", "method"}) document.section("domain").erase(key);
    for (const char* key : {"scheme", "reaction", "substeps"}) document.section("time").erase(key);
    document.section("domain").or_default("method", "spectral");
    if (written.symmetry != Symmetry::none) document.section("domain").or_default("boundary", "no-flux");
    Medium medium{read(), {}};
    if (written.shape || written.symmetry != Symmetry::none) medium.shaped = std::move(written);
    return medium;
}

}  // namespace dapple
