#include "solver/stepping/window_judge.hpp"

#include <algorithm>
#include "solver/model/equations/stabiliser.hpp"

namespace dapple {
namespace {

constexpr double short_share = 0x1p-12;

/// With no error in the species that have only begun to move: from 0, or by a small share of their level.
std::vector<Comparison> without_new_errors(const ErrorNorm& norm, const Sizes& before, std::vector<Comparison> found) {
    for (std::size_t s = 0; s < found.size(); ++s) {
        const double level = before[s].so_far.magnitude();
        if (before[s].range() <= norm.rounding(level, 1) &&
            (level <= norm.underflow() || found[s].change < level / 256))
            found[s].error = {0, 0}, found[s].relative_error = 0;
    }
    return found;
}

}  // namespace

std::size_t stiffest_species(const std::vector<Comparison>& comparisons) {
    return static_cast<std::size_t>(std::ranges::max_element(comparisons, {}, &Comparison::stiffness) -
                                    comparisons.begin());
}

WindowJudge::WindowJudge(const Problem& problem, FeatureCheck& features)
    : problem_(problem), features_(features), accuracy_(accuracy_of(problem)), norm_(problem) {}

// Noise is added, and histories are checked, a step at a time. A window may reach past the end of the run, so it stays
// a small share of that; and it must not keep a large run from a signal for long.
Step WindowJudge::most_steps(Step steps_taken) const {
    constexpr std::size_t most_work = std::size_t{1} << 29;
    constexpr Step share_of_run = 4;
    if (problem_.has_noise() || !problem_.histories.empty() || problem_.numerics.is_implicit()) return 1;
    const auto affordable = static_cast<Step>(most_work / volume(problem_.grid.points));
    return std::clamp<Step>(std::min(steps_taken / share_of_run, affordable), 1, accuracy_.is_embedded() ? 16 : 64);
}

double WindowJudge::least_time() const { return problem_.precision == Precision::float32 ? 1e-30 : 1e-50; }

double WindowJudge::short_step(double stiffness, const StiffnessBounds& bounds) const {
    const double rate = std::max(stiffness, problem_.numerics.has_stages() || problem_.numerics.is_implicit()
                                                ? fastest_stage_rate(problem_, bounds)
                                                : problem_.fastest_linear_rate());
    const double time = std::isnormal(rate) ? std::max(short_share / rate, least_time()) : least_time();
    return std::exp2(std::floor(std::log2(time / problem_.clock.dt)));
}

// Diffusion takes as much longer across the box than across a cell as the square of the count of cells.
double WindowJudge::crossing_step(double stiffness, const StiffnessBounds& bounds) const {
    const auto cells = static_cast<double>(std::ranges::max(problem_.box().points));
    return short_step(stiffness, bounds) / short_share * std::exp2(std::ceil(std::log2(cells * cells)));
}

double WindowJudge::instability(double stiffness, double step, const StiffnessBounds& bounds) const {
    const double time = step * problem_.clock.dt;
    return stiffness * time * accuracy_.reaction_share /
           (problem_.numerics.reacts_in_stages() ? choose_stages(problem_, bounds, time).reach()
                                                 : accuracy_.stable_reach);
}

ComparisonOrder WindowJudge::measuring(Copy copy, double time, double step) const {
    return {.copies = {copy, copy},
            .measures_reaction = problem_.step_control != StepControl::none,
            .time = time,
            .reaction_step = step * problem_.clock.dt * accuracy_.reaction_share};
}

// A difference at the end of a window holds the errors of all its steps: their sum if they persist, and hardly more
// than the last if they fade.
double WindowJudge::allowed_error(const Window& window) const {
    if (problem_.skips_transient) return 1e12;
    return problem_.tolerance * (accuracy_.is_embedded() ? 1 : std::sqrt(static_cast<double>(window.steps)));
}

ComparisonOrder WindowJudge::comparing(const Window& window) const {
    ComparisonOrder order = measuring(Copy::sound, problem_.clock.time(window.end), window.step);
    order.step = window.step * problem_.clock.dt;
    order.count = static_cast<double>(window.steps);
    order.constant = accuracy_.constant;
    if (accuracy_.is_embedded()) {
        order.kind = ComparisonOrder::Kind::embedded;
        return order;
    }
    order.copies[1] = Copy::trial;
    order.weights[0] = 1 / (std::ldexp(1.0, accuracy_.order) - 1);
    order.constant *= order.count;
    return order;
}

ErrorNorm::Steps WindowJudge::steps_of(const Window& window) const {
    const Clock& clock = problem_.clock;
    return {accuracy_.is_embedded() ? 1 : static_cast<double>(window.steps), window.step * clock.dt,
            steps_between({}, window.end) * clock.dt, accuracy_.is_embedded() || window.steps == 1};
}

// A stabiliser that is far stronger than the diffusion holds a field nearly still, with a small error in each step.
// That error is then as large as the change itself.
std::optional<std::size_t> WindowJudge::find_lag(const Sizes& sizes, const Window& window,
                                                 const std::vector<Comparison>& comparisons,
                                                 const StiffnessBounds& bounds) const {
    constexpr double greatest_lag = 0.05;
    auto diffusivity = bounds.coefficients.begin();
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        if (!problem_.species[s].stabilised) continue;
        const Comparison& found = comparisons[s];
        const double change = found.change / (accuracy_.is_embedded() ? static_cast<double>(window.steps) : 1);
        if (stabiliser_strength(problem_, problem_.graph, s, *diffusivity++, window.step * problem_.clock.dt) > 0 &&
            found.greatest_error() >
                greatest_lag * change + norm_.rounding(sizes[s].so_far.magnitude(), static_cast<double>(window.steps)))
            return s;
    }
    return std::nullopt;
}

std::optional<NodeId> WindowJudge::find_crossing(const IntegratorState& state, const Window& window,
                                                 const std::vector<Comparison>& comparisons) const {
    constexpr double margin = 4;
    const bool shows_first_rate = problem_.numerics.is_implicit() && !problem_.numerics.splits_reaction;
    std::vector<FeatureCheck::Passage> passages;
    for (std::size_t s = 0; s < comparisons.size(); ++s) {
        const Comparison& found = comparisons[s];
        SpeciesSize size = state.sizes[s];
        Bounds values = size.present;
        values.include(found.values);
        size.include(found.values);
        // A step whose stages lie where the rate has switched off changes nothing, so the rate itself must count.
        // An implicit step does show it, so there a fast reaction that hardly changes the state is balanced by
        // transport.
        const double reach = std::min(found.speed * window.step * problem_.clock.dt,
                                      shows_first_rate ? margin * found.change : INFINITY);
        double change = found.change / static_cast<double>(window.steps);
        const bool is_uniform = 2 * found.values.half_width() <= std::max(found.change, reach);
        if (is_uniform) values = {values.low - reach, values.high + reach}, change = std::max(change, reach);
        passages.push_back({values, change, size.range(), is_uniform});
    }
    const Clock& clock = problem_.clock;
    return features_.crossed_term({clock.time(state.position.moment), clock.time(window.end)}, window.step * clock.dt,
                                  passages);
}

// What underflows is gone for good. That matters only once it would have come back, so its logarithm is followed.
void WindowJudge::follow_lost_species(const IntegratorState& state, const Window& window,
                                      const std::vector<Comparison>& comparisons, Verdict& verdict) const {
    constexpr double noticeable = 1e-9;
    const double time = steps_between(state.position.moment, window.end) * problem_.clock.dt;
    for (std::size_t s = 0; s < problem_.own_species().size(); ++s) {
        const double before = state.sizes[s].present.magnitude(), growth = comparisons[s].growth;
        const bool is_lost = comparisons[s].values.magnitude() <= norm_.underflow() && std::isfinite(growth) &&
                             problem_.graph[problem_.species[s].cutoff].is_zero();
        const double level = verdict.lost_levels.emplace_back(
            is_lost ? (before > norm_.underflow() ? std::log(before) : state.lost_levels[s]) + growth * time
                    : -INFINITY);
        if (growth <= 0 || level <= std::log(std::max(noticeable * state.sizes[s].range(), norm_.underflow())))
            continue;
        // The run may end before that, within a long window.
        verdict.returning = s;
        if (growth * time > 1) verdict.excess = std::max(verdict.excess, 2.0);
    }
}

Verdict WindowJudge::judge(const IntegratorState& state, const Window& window,
                           const std::vector<Comparison>& comparisons, const StiffnessBounds& bounds) const {
    constexpr double stable_share = 0.9, calm_change = 0.02, upsurge = 4;
    const Sizes sizes = including(state.sizes, comparisons);
    const auto [share, species] = norm_.of_window(state.sizes, comparisons, steps_of(window));
    const std::size_t stiffest = stiffest_species(comparisons), own_count = problem_.own_species().size();
    Verdict verdict{share * accuracy_.error_share / allowed_error(window), comparisons[stiffest].stiffness};
    verdict.excess = verdict.error;
    verdict.hindrance = {Hindrance::Cause::error, species};
    if (!std::isfinite(verdict.error)) return verdict;

    // A species that starts from nothing errs by the same share at any step, and so does one that grows beyond all
    // bounds. No history is a reason to fail.
    const double elapsed = steps_between({}, state.position.moment);
    const bool is_shortest =
        StepSizeControl::is_shortest(window.step, state.position.moment, problem_.clock, least_time());
    const bool is_instant = window.step <= 0x1p-30 * elapsed;
    const bool is_short = is_instant || window.step <= short_step(verdict.stiffness, bounds);
    const bool is_soaring = sizes[species].range() > 1.001 * state.sizes[species].range() || species >= own_count;
    if (window.steps == 1 && verdict.error > 1 && is_shortest && is_soaring) {
        verdict.excess = verdict.error = 1;
    } else if (window.steps == 1 && verdict.error > 1 && is_short) {
        const auto [rest, other] =
            norm_.of_window(state.sizes, without_new_errors(norm_, state.sizes, comparisons), steps_of(window));
        verdict.excess = verdict.error = std::max(verdict.error * rest / share, 1.0);
        if (verdict.error > 1) verdict.hindrance.species = other;
    }

    for (std::size_t s = 0; s < own_count; ++s) {
        const double size = std::max(norm_.size_of(s, state.sizes[s]), norm_.size_of(s, sizes[s]));
        const double change =
            comparisons[s].peak <= norm_.rounding(sizes[s].present.magnitude(), 1) ? 0 : comparisons[s].peak / size;
        verdict.paces.push_back(accuracy_.is_embedded() ? 0 : change / window.step);
    }
    follow_lost_species(state, window, comparisons, verdict);
    if (is_shortest) return verdict;
    const auto include = [&](double excess, const Hindrance& hindrance) {
        if (excess > verdict.excess) verdict.excess = excess, verdict.hindrance = hindrance;
    };
    include(std::pow(instability(verdict.stiffness, window.step, bounds) / stable_share, accuracy_.power),
            {Hindrance::Cause::stability, stiffest});
    if (!verdict.passes()) return verdict;
    for (std::size_t s = 0; s < own_count && window.steps > 1; ++s) {
        if (verdict.paces[s] > std::max(calm_change / window.step, upsurge * state.paces[s]))
            include(2, {Hindrance::Cause::upsurge, s});
    }
    if (const auto lagging = find_lag(sizes, window, comparisons, bounds); lagging && !is_short)
        include(2, {Hindrance::Cause::transport, *lagging});
    if (!verdict.passes() || is_instant) return verdict;
    // The first step is only a guess, and may be far too long.
    if (const auto term = find_crossing(state, window, comparisons))
        include(elapsed > 0 ? 2 : 1e6, {Hindrance::Cause::feature, 0, *term});
    return verdict;
}

}  // namespace dapple
