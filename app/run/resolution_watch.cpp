#include "app/run/resolution_watch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dapple {
namespace {

constexpr double rough_share = 0.02;
constexpr Step looks_in_a_run = 20, least_interval = 16;

double greatest(const std::array<double, 3>& values) { return *std::max_element(values.begin(), values.end()); }

/// Whether a tail fades or is carried along, by the relative changes of its energy: lately, in one interval, and in
/// all. One that changed and then came to rest is held up by the equations, as at a front that is pinned to the grid.
bool is_passive(double lately, double in_all) {
    constexpr double least_fading = 0.01, about_the_same = 0.25, negligible = 1e-3;
    const bool has_settled = std::abs(in_all) > negligible && std::abs(lately) < negligible * std::abs(in_all);
    return lately < -least_fading || (std::abs(in_all) < about_the_same && !has_settled);
}

/// White noise fills the spectrum on every grid, and passes to whatever it is coupled to.
bool has_noise(const Problem& problem) {
    return std::any_of(problem.species.begin(), problem.species.end(), [&](const Species& species) {
        return !problem.graph[species.noise].is_zero() || !problem.graph[species.conserved_noise].is_zero();
    });
}

/// Along any other axis each point of the species is solved by itself, however rough they are together.
std::array<bool, 3> coupled_axes(const Problem& problem, const Species& species) {
    std::array<bool, 3> axes{};
    for (const NodeId id : problem.graph.walk({species.linear, species.remainder})) {
        const Node& node = problem.graph[id];
        if (node.op == Op::derivative) {
            axes.at(OperatorCode::unpack(node.index).axis) = true;
        } else if (is_operator(node.op) && node.op != Op::average) {
            axes.fill(true);
        }
    }
    return axes;
}

std::vector<std::vector<bool>> dependencies(const Problem& problem) {
    const std::size_t count = problem.species.size();
    std::vector<std::vector<bool>> reaches(count, std::vector<bool>(count));
    for (std::size_t s = 0; s < count; ++s) {
        for (const NodeId id : problem.graph.walk({problem.species[s].rate, problem.species[s].value})) {
            if (problem.graph[id].op == Op::species) reaches[s][problem.graph[id].index] = true;
        }
    }
    return transitive_closure(std::move(reaches));
}

}  // namespace

ResolutionWatch::ResolutionWatch(Engine& engine, const Configuration& configuration, std::size_t slab_points)
    : engine_(engine),
      configuration_(configuration),
      slab_points_(slab_points),
      interval_(std::max(least_interval, configuration.end / looks_in_a_run)),
      next_look_(configuration.end < least_interval || has_noise(configuration.problem) ? never : engine.step()),
      seen_(configuration.problem.species.size()),
      is_fed_by_(dependencies(configuration.problem)) {
    for (const Species& species : configuration.problem.species)
        coupled_axes_.push_back(coupled_axes(configuration.problem, species));
}

ResolutionWatch::Finding ResolutionWatch::examine(std::size_t species) {
    const Problem& problem = configuration_.problem;
    Seen& seen = seen_[species];
    LineSurvey survey(engine_, problem, species, slab_points_);
    const Tail again = survey.measure(seen.feature);
    seen.feature = survey.find_feature();
    const Tail now = survey.measure(seen.feature);

    // What is left of a field that has become uniform, or died out, is rounding.
    constexpr double least_contrast = 1e-3, least_range = 1e-30;
    Bounds values = now.values;
    values.include(again.values);
    seen.magnitude = std::max(seen.magnitude, values.magnitude());
    const double range = std::max({2 * values.half_width(), least_contrast * seen.magnitude, least_range});

    Finding finding{.was_rough = seen.is_rough};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (coupled_axes_[species].at(axis)) finding.shares.at(axis) = again.peaks.at(axis) / range;
    }
    if (seen.energy > 0) {
        const double change = again.energy / seen.energy - 1;
        const auto steps = static_cast<double>(engine_.step() - last_look_.value_or(0));
        seen.growth *= 1 + change;
        finding.is_left_over =
            seen.is_rough && is_passive(change * static_cast<double>(interval_) / steps, seen.growth - 1);
    }
    const bool is_rough_again = greatest(again.peaks) > rough_share * range;
    seen.is_rough = greatest(now.peaks) > rough_share * range;
    seen.energy = now.energy;
    finding.is_newly_found = seen.is_rough && !is_rough_again;
    return finding;
}

std::optional<std::string> ResolutionWatch::look(bool is_stopping) {
    const Step step = engine_.step();
    if (next_look_ == never || step == last_look_) return {};
    // Early frames add looks, so that a long run is warned before a twentieth of it has gone.
    const bool is_early_frame =
        step >= std::max(least_interval, 2 * last_look_.value_or(0)) && configuration_.frames.is_due(step);
    if (step < next_look_ && !is_early_frame && !is_stopping) return {};

    const std::vector<bool> is_set = set_since_last_look();
    std::vector<Finding> findings;
    for (std::size_t species = 0; species < seen_.size(); ++species) findings.push_back(examine(species));

    // A rough species roughens those that it feeds. It excuses them after an event, and then while it fades; but not
    // if events set it at look after look.
    bool is_any_disturbed = false;
    for (std::size_t s = 0; s < seen_.size(); ++s) {
        bool is_disturbed = is_set[s] || findings[s].is_newly_found, has_leftovers = false;
        for (std::size_t source = 0; source < seen_.size(); ++source) {
            if (!is_fed_by_[s][source]) continue;
            const bool is_source_disturbed = is_set[source] || findings[source].is_newly_found;
            is_disturbed = is_disturbed || (is_source_disturbed && (!findings[s].was_rough || !seen_[source].was_set));
            has_leftovers = has_leftovers || (!is_set[source] && findings[source].is_left_over);
        }
        seen_[s].is_excused = is_disturbed || (seen_[s].is_excused && has_leftovers);
        if (is_disturbed) seen_[s].growth = 1;
        if (seen_[s].is_excused) findings[s].shares = {};
        is_any_disturbed = is_any_disturbed || is_disturbed;
    }
    for (std::size_t s = 0; s < seen_.size(); ++s) seen_[s].was_set = last_look_ && is_set[s];
    last_look_ = step;
    schedule(is_any_disturbed);

    const auto worst = std::max_element(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
        return greatest(a.shares) < greatest(b.shares);
    });
    if (greatest(worst->shares) <= rough_share) return {};
    next_look_ = never;
    return warning(static_cast<std::size_t>(worst - findings.begin()), worst->shares);
}

/// At the first look, all are.
std::vector<bool> ResolutionWatch::set_since_last_look() const {
    std::vector<bool> is_set(seen_.size(), !last_look_);
    for (const Event& event : configuration_.problem.events) {
        if (event.next_after(last_look_.value_or(0)) > engine_.step()) continue;
        for (const auto& assignment : event.assignments) is_set[assignment.first] = true;
    }
    return is_set;
}

void ResolutionWatch::schedule(bool was_disturbed) {
    const Step step = engine_.step();
    next_look_ = std::min((step / interval_ + 1) * interval_, configuration_.end);
    // Under frequent events, only a second look before the next of them can tell anything.
    const Step before_event = configuration_.problem.next_event_after(step) - 1;
    if (was_disturbed && before_event >= step + least_interval) next_look_ = std::min(next_look_, before_event);
}

std::string ResolutionWatch::warning(std::size_t species, const std::array<double, 3>& shares) const {
    const Problem& problem = configuration_.problem;
    std::vector<std::size_t> points;
    for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis) {
        points.push_back(problem.grid.points.at(axis) * (shares.at(axis) > rough_share / 4 ? 2 : 1));
    }
    return fmt::format(
        "the grid no longer resolves species {} at t = {:.12g}: its shortest waves make up {:.0f}% of its range, so "
        "the results may be wrong. Raise domain.points to [{}] or more, and start again with --fresh. If that does not "
        "help, lower time.dt, and smooth any jump in a rate or an input.",
        problem.species[species].name, problem.clock.time(engine_.step()), 100 * greatest(shares),
        fmt::join(points, ", "));
}

}  // namespace dapple
