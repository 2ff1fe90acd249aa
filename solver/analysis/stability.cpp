#include "solver/analysis/stability.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "solver/analysis/dispersion.hpp"
#include "solver/analysis/shape_modes.hpp"
#include "solver/analysis/steady_states.hpp"
#include "solver/support/errors.hpp"

namespace dapple {
namespace {

constexpr std::size_t most_species = 32, most_states = 12, curve_steps = 128;

std::vector<double> as_list(const Eigen::VectorXd& values) { return {values.begin(), values.end()}; }

Instability kind_of(const Wave& wave) {
    if (wave.wavenumber() == 0) return wave.frequency() > 0 ? Instability::hopf : Instability::uniform;
    return wave.frequency() > 0 ? Instability::wave : Instability::turing;
}

/// One of each opposite pair, since k and -k grow alike; x comes first, and so wins a tie.
std::vector<Wavevector> directions(std::size_t dimensions) {
    const int x_most = dimensions == 3 ? 2 : 4, y_most = dimensions > 1 ? x_most : 0, z_most = dimensions > 2 ? 2 : 0;
    std::vector<Wavevector> all{{1, 0, 0}};
    for (int z = 0; z <= z_most; ++z) {
        for (int y = z == 0 ? 1 : -y_most; y <= y_most; ++y) {
            for (int x = -x_most; x <= x_most; ++x) {
                const Wavevector k{double(x), double(y), double(z)};
                if (std::gcd(std::gcd(x, y), z) == 1) all.push_back(scaled(k, 1 / norm(k)));
            }
        }
    }
    return all;
}

/// Waves of finite length that may be the fastest, and the ray that holds each.
struct Candidate {
    Wave wave;
    Pattern::Scale scale;
    std::size_t ray;
};

class UniformAnalysis {
public:
    UniformAnalysis(const Medium& medium, const Linearisation& linearisation)
        : problem_(medium.problem), shaped_(medium.shaped), grid_(problem_.grid), dispersion_(linearisation, grid_) {}

    /// Between walls the modes are cosines, and a term that tells left from right mixes them.
    [[nodiscard]] std::optional<std::string> find_obstacle() const {
        if (!dispersion_.is_decidable()) {
            return "it cannot decide, since the rates lie so far apart that the rounding of the fast ones hides the "
                   "slow ones; put the fast reactions at their equilibrium";
        }
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            if (!grid_.has_walls(axis) || dispersion_.is_even_along(axis)) continue;
            return fmt::format(
                "advection or an oblique derivative meets the walls along {}, so waves do not grow there one by one; "
                "--set domain.boundary=periodic analyses the medium far from them",
                axis_name(axis));
        }
        return std::nullopt;
    }

    void fill(StateStability& state, bool has_neutral_mode) {
        state.uniform = dispersion_.wave({});
        state.is_isotropic = dispersion_.is_isotropic();
        scan_all(state.is_isotropic);
        const std::vector<Candidate> candidates = list_candidates(state.uniform);
        const Candidate* best = nullptr;
        for (const Candidate& candidate : candidates) {
            if (best == nullptr || candidate.wave.outgrows(best->wave)) best = &candidate;
        }
        const Ray& ray = rays_[best == nullptr ? 0 : best->ray];
        state.direction = ray.direction;
        state.bands = ray.bands;
        if (best != nullptr && best->wave.grows())
            state.pattern = describe_pattern(*best, candidates, state.is_isotropic);

        std::vector<Wave> growing;
        if (state.uniform.grows()) growing.push_back(state.uniform);
        for (const Candidate& candidate : candidates) {
            if (candidate.wave.grows()) growing.push_back(candidate.wave);
        }
        std::ranges::stable_sort(growing, std::greater{}, &Wave::growth);
        for (const Wave& wave : growing) {
            if (std::ranges::count(state.kinds, kind_of(wave)) == 0) state.kinds.push_back(kind_of(wave));
        }
        const bool is_on_threshold =
            (best != nullptr && !best->wave.is_certain()) ||
            (!state.uniform.is_certain() && (state.uniform.frequency() > 0 || !has_neutral_mode));
        state.is_marginal = state.is_marginal || (growing.empty() && is_on_threshold);
        state.curve = draw_curve(ray);
    }

private:
    void scan_all(bool is_isotropic) {
        for (const Wavevector& direction : directions(is_isotropic ? 1 : grid_.dimensions))
            rays_.push_back(dispersion_.scan(direction));
        if (rays_.size() == 1) return;
        // The fastest direction lies between those of the scan.
        std::optional<Wave> summit;
        for (const Ray& ray : rays_) {
            for (const Wave& peak : ray.peaks) {
                if (Wave top = dispersion_.climb(peak); !summit || top.outgrows(*summit)) summit = std::move(top);
            }
        }
        if (summit) rays_.push_back(dispersion_.scan(scaled(summit->k, 1 / summit->wavenumber())));
    }

    /// An end of the scan counts only if it beats the uniform wave, which it otherwise just continues.
    [[nodiscard]] std::vector<Candidate> list_candidates(const Wave& uniform) const {
        std::vector<Candidate> candidates;
        for (std::size_t r = 0; r < rays_.size(); ++r) {
            const Ray& ray = rays_[r];
            for (const Wave& peak : ray.peaks) candidates.push_back({peak, Pattern::Scale::peak, r});
            // Advection can lift the longest waves a hair above the uniform one.
            constexpr double clearly = 1.001;
            if (ray.longest && ray.longest->outgrows(uniform) && ray.longest->growth() > clearly * uniform.growth())
                candidates.push_back({*ray.longest, Pattern::Scale::longest, r});
            if (ray.shortest && ray.shortest->outgrows(uniform))
                candidates.push_back({*ray.shortest, Pattern::Scale::shortest, r});
        }
        return candidates;
    }

    [[nodiscard]] Pattern describe_pattern(const Candidate& best, const std::vector<Candidate>& candidates,
                                           bool is_isotropic) const {
        std::vector<Wave> peaks;
        for (const Candidate& candidate : candidates) {
            if (candidate.wave.grows()) peaks.push_back(candidate.wave);
        }
        Pattern pattern{kind_of(best.wave), best.scale, best.wave, {}, {}};
        if (!shaped_) pattern.fastest_in_box = fastest_in_box(dispersion_, grid_, peaks, is_isotropic);
        pattern.knows_modes = !shaped_ || is_isotropic;
        if (shaped_ && is_isotropic) pattern.fastest_in_box = fastest_in_shape(dispersion_, *shaped_, peaks);
        Wavevector fastest{}, edge{};
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            fastest.at(axis) = std::max(is_isotropic ? best.wave.wavenumber() : std::abs(best.wave.k.at(axis)),
                                        best.scale == Pattern::Scale::longest ? lowest_wavenumber(grid_, axis) : 0);
            for (const Ray& ray : rays_) {
                const double share = is_isotropic ? 1 : std::abs(ray.direction.at(axis));
                if (!ray.bands.empty() && share > 0)
                    edge.at(axis) = std::max(edge.at(axis), share * ray.bands.back().to);
            }
        }
        pattern.grid = fit_grid(problem_, fastest, edge);
        return pattern;
    }

    /// Far enough to show the bands or the highest peak; with neither, as far as the grid goes.
    [[nodiscard]] std::vector<Wave> draw_curve(const Ray& ray) const {
        double last = nyquist_wavenumber(grid_, 0);
        for (std::size_t axis = 1; axis < grid_.dimensions; ++axis)
            last = std::min(last, nyquist_wavenumber(grid_, axis));
        const double on_grid = last;
        if (!ray.peaks.empty()) last = 2 * std::ranges::max(ray.peaks, {}, &Wave::growth).wavenumber();
        if (!ray.bands.empty()) {
            const Band& band = ray.bands.back();
            last = std::isfinite(band.to) ? std::max(1.3 * band.to, std::min(1.5 * band.from, last))
                                          : std::max({on_grid, last, 2 * band.from});
        }
        if (!dispersion_.covers(scaled(ray.direction, last))) last = on_grid;
        std::vector<Wave> curve;
        for (std::size_t i = 0; i <= curve_steps; ++i)
            curve.push_back(dispersion_.wave(scaled(ray.direction, last * (static_cast<double>(i) / curve_steps))));
        return curve;
    }

    const Problem& problem_;
    const std::optional<Problem>& shaped_;
    const Grid& grid_;
    Dispersion dispersion_;
    std::vector<Ray> rays_;
};

}  // namespace

Stability analyse_stability(const Medium& medium) {
    const Problem& problem = medium.problem;
    if (problem.species.size() > most_species)
        throw InputError(fmt::format("species: over the limit of {} species for stability", most_species));
    if (const auto solved = std::ranges::find_if(problem.species, &Species::is_algebraic);
        solved != problem.species.end())
        throw InputError(
            fmt::format("species.{}.solve: the waves of a uniform state cannot treat a species that is solved for; run "
                        "the model, and name the run's directory",
                        solved->name));
    Linearisation linearisation(problem);
    const CellMeasures cells(medium.shaped.value_or(problem), thinned(problem.grid.points));
    const SteadyStates found = find_steady_states(problem, cells, linearisation);
    Stability stability{as_list(found.initial_mean), {}, {}, found.states.size() > most_states};
    for (Eigen::Index row = 0; row < found.conserved.rows(); ++row)
        stability.conserved.push_back(as_list(found.conserved.row(row)));

    for (const SteadyState& steady : std::span(found.states).first(std::min(most_states, found.states.size()))) {
        StateStability& state = stability.states.emplace_back();
        state.values = as_list(steady.values);
        state.is_in_family = steady.is_in_family;
        state.is_marginal = steady.is_degenerate;
        linearisation.move_to(steady.values);
        UniformAnalysis analysis(medium, linearisation);
        state.obstacle = linearisation.find_obstacle();
        if (!state.obstacle) state.obstacle = analysis.find_obstacle();
        if (!state.obstacle) analysis.fill(state, steady.is_in_family || !stability.conserved.empty());
    }
    const auto is_known = [](const StateStability& state) { return !state.obstacle; };
    if (!stability.states.empty() && std::ranges::none_of(stability.states, is_known)) {
        const StateStability& first = stability.states[0];
        throw InputError(fmt::format("stability cannot treat the steady state ({}) = ({:.6g}): {}",
                                     fmt::join(problem.species_names(), ", "), fmt::join(first.values, ", "),
                                     first.obstacle.value_or("")));
    }
    return stability;
}

}  // namespace dapple
