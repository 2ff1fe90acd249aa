#include "workflow/run/resolution/resolution_check.hpp"
#include <utility>

#include "solver/formula/calculus.hpp"
#include "solver/model/equations/wave_response.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dapple {
namespace {

constexpr double rough_share = 0.02;
/// What is left of a field that has become uniform, or died out, is rounding.
constexpr double least_contrast = 1e-3;
constexpr Step checks_in_a_run = 20, least_interval = 16, automatic_ticks = 3200;

double greatest(const std::array<double, 3>& values) { return *std::max_element(values.begin(), values.end()); }

/// Whether a tail fades or is carried along, by the relative changes of its energy: lately, in one interval, and in
/// all. One that changed and then came to rest is held up by the equations, as at a front that is pinned to the grid.
bool is_passive(double lately, double in_all) {
    constexpr double least_fading = 0.01, about_the_same = 0.25, negligible = 1e-3;
    const bool has_settled = std::abs(in_all) > negligible && std::abs(lately) < negligible * std::abs(in_all);
    return lately < -least_fading || (std::abs(in_all) < about_the_same && !has_settled);
}

/// The local methods are made for kinks and jumps, which no grid resolves. Those come from drift with no diffusion, and
/// from a diffusivity that can jump or vanish.
bool is_smooth_by_nature(const Problem& problem, const Species& species) {
    Problem own = problem;
    const Graph& graph = own.graph;
    const int order = derivative_order(graph, species.written_rate, species.value);
    if (order < 2) return false;
    const NodeId diffusivity =
        greatest_coefficient(own, species.written_rate, species.value, order - order % 2, true).id;
    return !graph[diffusivity].is_zero() && (graph[diffusivity].uses & (uses_species | uses_input)) == 0 &&
           std::ranges::none_of(graph.walk({diffusivity}),
                                [&](NodeId id) { return graph[id].is_field && can_jump(graph[id].op); });
}

/// Along any other axis each point of the species is solved by itself, however rough they are together.
std::array<bool, 3> coupled_axes(const Problem& problem, const Species& species) {
    std::array<bool, 3> axes{};
    if (species.location.is_surface) return axes;  // the lines of the grid do not follow it
    if (problem.numerics.method != Method::spectral && !is_smooth_by_nature(problem, species)) return axes;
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

std::vector<std::size_t> finer_points(const Grid& grid, const std::array<double, 3>& shares) {
    std::vector<std::size_t> points;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        points.push_back(grid.points.at(axis) * (shares.at(axis) > rough_share / 4 ? 2 : 1));
    return points;
}

std::vector<std::vector<bool>> dependencies(const Problem& problem) {
    const std::size_t count = problem.own_species().size();
    std::vector<std::vector<bool>> reaches(count, std::vector<bool>(count));
    for (std::size_t s = 0; s < count; ++s) {
        for (const NodeId id : problem.graph.walk({problem.species[s].rate, problem.species[s].value})) {
            if (problem.graph[id].op == Op::species) reaches[s][problem.graph[id].index] = true;
        }
    }
    return transitive_closure(std::move(reaches));
}

/// The first of the species that are the parts of one complex number or vector with this one, and their count.
std::pair<std::size_t, std::size_t> parts_with(const Problem& problem, std::size_t species) {
    for (const Composite& whole : problem.composites) {
        const auto found = std::ranges::find(whole.parts, problem.species[species].name);
        if (found == whole.parts.end()) continue;
        std::size_t count = whole.parts.size();
        for (const std::size_t extent : whole.extents) count /= extent;
        return {species - static_cast<std::size_t>(found - whole.parts.begin()) % count, count};
    }
    return {species, 1};
}

}  // namespace

ResolutionCheck::ResolutionCheck(Simulation& simulation, const Configuration& configuration, std::size_t staging_points)
    : simulation_(simulation),
      configuration_(configuration),
      staging_points_(staging_points),
      interval_(std::max(least_interval, tick_at(configuration.end) / checks_in_a_run)),
      // White noise fills the spectrum on every grid, and passes to whatever it is coupled to.
      next_check_(tick_at(configuration.end) < least_interval || configuration.problem.has_noise()
                      ? never
                      : tick_at(simulation.step())),
      seen_(configuration.problem.own_species().size()),
      is_fed_by_(dependencies(configuration.problem)) {}

Step ResolutionCheck::tick_at(Step step) const {
    if (!configuration_.problem.clock.is_automatic || step == 0) return step;
    const double share = std::min(2.0, duration_named(step) / duration_named(configuration_.end));
    return static_cast<Step>(share * automatic_ticks + 1e-3);
}

Step ResolutionCheck::step_at(Step tick) const {
    if (!configuration_.problem.clock.is_automatic) return tick;
    return tick == automatic_ticks
               ? configuration_.end
               : name_of_duration(duration_named(configuration_.end) * static_cast<double>(tick) / automatic_ticks);
}

ResolutionCheck::Finding ResolutionCheck::examine(LineReader& reader, std::size_t species) {
    Seen& seen = seen_[species];
    TailSampler sampler(reader, simulation_.problem(), species);
    const SpectralTail again = sampler.measure(seen.feature);
    seen.feature = sampler.find_feature();
    const SpectralTail now = sampler.measure(seen.feature);

    constexpr double least_range = 1e-30;
    Bounds values = now.values;
    values.include(again.values);
    // A part that is next to nothing beside the others is only their error.
    const auto [first, count] = parts_with(simulation_.problem(), species);
    for (Seen& part : std::span(seen_).subspan(first, count))
        part.magnitude = std::max(part.magnitude, values.magnitude());
    const double range = std::max({2 * values.half_width(), least_contrast * seen.magnitude, least_range});

    Finding finding{.was_rough = seen.is_rough};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (coupled_axes_[species].at(axis)) finding.shares.at(axis) = again.peaks.at(axis) / range;
    }
    if (seen.energy > 0) {
        const double change = again.energy / seen.energy - 1;
        const auto steps = static_cast<double>(tick_at(simulation_.step()) - last_check_.value_or(0));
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

std::optional<std::string> ResolutionCheck::check(bool is_stopping) {
    const Step step = tick_at(simulation_.step());
    if (next_check_ == never || step == last_check_) return {};
    // Early frames add checks, so that a long run is warned before a twentieth of it has gone.
    const bool is_early_frame = step >= std::max(least_interval, 2 * last_check_.value_or(0)) &&
                                configuration_.frames.is_due(simulation_.step());
    if (step < next_check_ && !is_early_frame && !is_stopping) return {};

    const Problem& problem = simulation_.problem();
    if (std::exchange(method_, problem.numerics.method) != problem.numerics.method) {
        coupled_axes_.clear();
        for (const Species& own : problem.own_species()) coupled_axes_.push_back(coupled_axes(problem, own));
    }
    const std::vector<bool> is_set = set_since_last_check();
    LineReader reader(simulation_, staging_points_);
    std::vector<Finding> findings;
    for (std::size_t species = 0; species < seen_.size(); ++species) findings.push_back(examine(reader, species));

    // A rough species roughens those that it feeds. It excuses them after an event, and then while it fades; but not
    // if events set it at check after check.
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
    for (std::size_t s = 0; s < seen_.size(); ++s) seen_[s].was_set = last_check_ && is_set[s];
    last_check_ = step;
    ++checks_;
    last_checked_step_ = simulation_.step();
    schedule(is_any_disturbed);

    const auto worst = std::max_element(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
        return greatest(a.shares) < greatest(b.shares);
    });
    if (greatest(worst->shares) <= rough_share) return {};
    return blame(static_cast<std::size_t>(worst - findings.begin()), worst->shares);
}

std::optional<std::string> ResolutionCheck::blame(std::size_t species, const std::array<double, 3>& shares) {
    // Measuring the step takes a snapshot, for which the host may have no room.
    constexpr std::size_t most_values = std::size_t{1} << 28;
    constexpr double unsafe_share = 0.01;
    const Problem& problem = configuration_.problem;
    const bool is_step = volume(problem.grid.points) * problem.species.size() <= most_values &&
                         simulation_.step_difference() > unsafe_share;
    if (is_step && problem.step_control == StepControl::watched) return {};
    next_check_ = never;
    if (!is_step) return warning(species, shares);
    return fmt::format(
        "time.dt is too long at t = {:.12g}: it makes species {} rough, so the results are wrong. Lower it, or leave "
        "out 'time.tolerance: none', and start again with --fresh.",
        simulation_.time(), problem.species[species].name);
}

/// At the first check, all are.
std::vector<bool> ResolutionCheck::set_since_last_check() const {
    std::vector<bool> is_set(seen_.size(), !last_check_);
    // What a wall brings in shows only after the start.
    for (std::size_t s = 0; s < is_set.size() && checks_ == 1 && method_ == Method::finite_volume; ++s)
        is_set[s] = std::ranges::any_of(simulation_.problem().species[s].walls(), &BoundaryCondition::has_value);
    for (const Event& event : configuration_.problem.events) {
        const Clock& clock = configuration_.problem.clock;
        const Moment next = event.next_after(clock.moment(last_checked_step_), clock);
        if (next == Moment::last() || clock.nearest_step(next) > simulation_.step()) continue;
        for (const auto& new_value : event.new_values) is_set[new_value.first] = true;
    }
    return is_set;
}

void ResolutionCheck::schedule(bool was_disturbed) {
    const Step step = tick_at(simulation_.step());
    next_check_ = std::min((step / interval_ + 1) * interval_, tick_at(configuration_.end));
    // Under frequent events, only a second check before the next of them can tell anything.
    const Step event = configuration_.problem.next_event_after(simulation_.step()),
               before_event = (event == never ? never : tick_at(event)) - 1;
    if (was_disturbed && before_event >= step + least_interval) next_check_ = std::min(next_check_, before_event);
}

std::string ResolutionCheck::warning(std::size_t species, const std::array<double, 3>& shares) const {
    const Problem& problem = configuration_.problem;
    return fmt::format(
        "the grid no longer resolves species {} at t = {:.12g}: its shortest waves make up {:.0f}% of its range, so "
        "the results may be wrong. Raise domain.points to [{}] or more, and start again with --fresh. If that does not "
        "help, smooth any jump in a rate or an input.",
        problem.species[species].name, simulation_.time(), 100 * greatest(shares),
        fmt::join(finer_points(problem.grid, shares), ", "));
}

std::string blame_grid(Simulation& simulation) {
    const Problem& problem = simulation.problem();
    if (problem.has_noise()) return "";
    LineReader reader(simulation, simulation.plan().observation.staging_points);
    for (std::size_t s = 0; s < problem.own_species().size(); ++s) {
        TailSampler sampler(reader, problem, s);
        const SpectralTail tail = sampler.measure(sampler.find_feature());
        const double range = std::max(2 * tail.values.half_width(), least_contrast * tail.values.magnitude());
        std::array<double, 3> shares{};
        const std::array<bool, 3> axes = coupled_axes(problem, problem.species[s]);
        for (std::size_t axis = 0; axis < 3; ++axis) shares.at(axis) = axes.at(axis) ? tail.peaks.at(axis) / range : 0;
        if (greatest(shares) > rough_share)
            return fmt::format(
                "The grid does not resolve species {}, which can be the cause: raise domain.points to [{}] or "
                "more",
                problem.species[s].name, fmt::join(finer_points(problem.grid, shares), ", "));
    }
    return "";
}

}  // namespace dapple
