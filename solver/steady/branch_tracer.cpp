#include "solver/steady/branch_tracer.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/steady/newton.hpp"
#include "solver/support/bounds.hpp"

namespace dapple {
namespace {

constexpr double first_arc = 0.01, longest_arc = 0.04, shortest_arc = 1e-7;
constexpr std::size_t stable_margin = 4;  ///< Eigenvalues that are found beyond those that grow.

double span_of_modes(const std::vector<Eigenmode>& modes) {
    double span = 0;
    for (const Eigenmode& mode : modes) span = std::max(span, std::abs(mode.value));
    return span;
}

double greatest_of(const std::vector<double>& values) {
    Bounds bounds;
    bounds.include(values);
    return std::max(bounds.magnitude(), 0.0);
}

/// Of several modes that are neutral at once, only the symmetric sums lead to branches. Those of a point, and of a
/// plane across each axis, give the usual ones: spots and stripes.
Columns symmetric_combinations(const Grid& grid, const std::vector<double>& volumes,
                               const std::vector<HostState>& kernel) {
    if (kernel.size() == 1) return {{1}};
    const auto greatest = std::ranges::max_element(kernel[0], {}, greatest_of);
    const auto species = static_cast<std::size_t>(greatest - kernel[0].begin());
    Columns found(grid.dimensions + 1, std::vector<double>(kernel.size()));
    std::optional<Index3> anchor;
    double strongest = 0;
    for (const bool is_seeking : {true, false}) {
        each_point({{}, grid.points}, [&](const Index3& point) {
            const std::size_t i = flat_index(point, grid.points);
            double strength = 0;
            for (const HostState& mode : kernel) strength += volumes[i] > 0 ? mode[species][i] * mode[species][i] : 0;
            if (is_seeking && strength > 1.001 * strongest) strongest = strength, anchor = point;
            for (std::size_t k = 0; !is_seeking && k < kernel.size(); ++k) {
                if (point == anchor) found[0][k] = kernel[k][species][i];
                for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
                    if (point.at(axis) == anchor.value().at(axis))
                        found[axis + 1][k] +=
                            kernel[k][species][i] * volumes[i] * static_cast<double>(grid.points.at(axis));
                }
            }
        });
    }
    Columns distinct;
    for (const std::vector<double>& factors : found) {
        const auto is_parallel = [&](const std::vector<double>& other) {
            return std::pow(dot_product(factors, other), 2) >
                   0.999 * dot_product(factors, factors) * dot_product(other, other);
        };
        if (dot_product(factors, factors) > 1e-4 * strongest && std::ranges::none_of(distinct, is_parallel))
            distinct.push_back(factors);
    }
    return distinct;
}

bool are_alike(const BranchRow& a, const BranchRow& b, double junction, double range) {
    const auto is_near = [](double x, double y) {
        return !(std::abs(x - y) > 1e-5 * (std::abs(x) + std::abs(y)) + 1e-12);
    };
    return a.unstable == b.unstable &&
           std::abs(a.parameter - b.parameter) <= 1e-2 * std::abs(a.parameter - junction) + 1e-9 * range &&
           std::ranges::equal(a.values, b.values, is_near);
}

}  // namespace

BranchTracer::BranchTracer(SteadySystem& system, Settings settings, Listener& listener)
    : system_(system),
      settings_(std::move(settings)),
      listener_(listener),
      range_(std::abs(settings_.last - settings_.first)),
      continuation_(system, range_, settings_.values_at) {}

// What is conserved at an end of the range, where a rate may be 0, need not be so inside it.
void BranchTracer::begin_system(const HostState& start) {
    system_.workspace().set_parameters(settings_.values_at(std::lerp(settings_.first, settings_.last, 0.382)));
    system_.find_conserved(start);
    continuation_.go_to({start, settings_.first});
    system_.choose_first_length();
}

void BranchTracer::start(const HostState& state) {
    constexpr double vanished = 1e-7;
    begin_system(state);
    find_steady_state(system_, listener_);
    std::vector<double> sizes = system_.magnitudes();
    for (std::size_t s = 0; s < sizes.size(); ++s) sizes[s] = sizes[s] > vanished * system_.scales()[s] ? sizes[s] : 0;
    system_.set_sizes(sizes);
    const BranchVector place{system_.state(), settings_.first};
    std::optional<BranchPoint> point =
        continuation_.step({place, {moved_along(place, -1, place).state, settings_.last - settings_.first}}, 0);
    if (!point)
        throw Divergence("the steady state at the start has no tangent, as at a fold; start a little beside it");
    // A species' scale is also what it would gain over the whole range.
    for (std::size_t s = 0; s < sizes.size(); ++s) {
        const double gain = greatest_of(point->tangent.state[s]) * range_ / std::abs(point->tangent.parameter);
        if (gain > vanished * system_.scales()[s]) sizes[s] = std::max(sizes[s], gain);
    }
    system_.set_sizes(sizes);
    progress_ = {};
    progress_.method = system_.problem().numerics.method;
    progress_.start = state;
    progress_.scales = system_.scales();
    progress_.is_on_branch = true, progress_.step = first_arc, progress_.points = 1;
    count_unstable(*point);
    add_row(row_of(*point, point->unstable));
    progress_.head = std::move(*point);
    progress_.length_choice = system_.length_choice();
}

void BranchTracer::resume(BranchProgress progress) {
    progress_ = std::move(progress);
    begin_system(progress_.start);
    system_.length_choice() = progress_.length_choice;
    system_.set_sizes(progress_.scales);
}

void BranchTracer::count_unstable(BranchPoint& point) {
    constexpr double tolerance = 1e-4, neutral = 1e-9;
    for (std::size_t count = progress_.head.unstable + stable_margin;; count *= 2) {
        count = std::min(count, system_.most_eigenvalues());
        const std::vector<Eigenmode> modes = find_eigenmodes(system_, {count, tolerance, false});
        point.growths.clear();
        point.unstable = 0;
        for (const Eigenmode& mode : modes) {
            point.growths.push_back(mode.value.real());
            if (mode.value.real() > neutral * span_of_modes(modes)) ++point.unstable;
            if (!mode.has_converged && mode.residual > std::abs(mode.value.real()))
                listener_.warn_once("some eigenvalues have not converged, so the count of unstable ones is in doubt");
        }
        if (point.unstable < count) return;
        if (count < system_.most_eigenvalues()) continue;
        return listener_.warn_once(
            fmt::format("at least {0} eigenvalues are unstable at some points. Their count then stays at {0}, "
                        "and no further branch point is seen",
                        count));
    }
}

BranchRow BranchTracer::row_of(const BranchPoint& point, std::size_t unstable) {
    continuation_.go_to(point.place);
    return {progress_.endings.size() + 1, point.place.parameter, settings_.measure(), unstable};
}

void BranchTracer::add_row(BranchRow row) {
    progress_.rows.push_back(std::move(row));
    settings_.keep(progress_.rows.size() - 1);
}

void BranchTracer::end_branch(std::string reason) {
    progress_.endings.push_back(std::move(reason));
    progress_.is_on_branch = false;
}

std::optional<BranchTracer::Probe> BranchTracer::probe_at(double length) {
    std::optional<BranchPoint> point = continuation_.step(progress_.head, length);
    return point ? std::optional(Probe{length, std::move(*point)}) : std::nullopt;
}

// A step is too long if the branch turns much in it. It may then have leapt to another.
std::optional<BranchTracer::Probe> BranchTracer::try_step() {
    constexpr double most_turn = 0.3, slack = 1e-3;
    const BranchPoint& head = progress_.head;
    const BranchVector direction = continuation_.unit(head.tangent);
    for (double& length = progress_.step; length >= shortest_arc; length /= 2) {
        std::optional<Probe> next = probe_at(length);
        if (!next) continue;
        const BranchVector aside = moved_along(moved_along(next->point.place, -1, head.place), -length, direction);
        const double turn = std::max(std::acos(std::min(continuation_.dot(direction, next->point.tangent), 1.0)),
                                     2 * std::sqrt(continuation_.dot(aside, aside)) / length);
        if (turn > most_turn + slack) continue;
        if (turn < most_turn / 2 && continuation_.iterations() <= 4) length = std::min(1.5 * length, longest_arc);
        return next;
    }
    return std::nullopt;
}

// The Illinois method. A value that is not known is NaN, and then the step is halved.
BranchTracer::Probe BranchTracer::locate(const Probe& end, double at_start, double at_end, const Measure& measure,
                                         double tolerance) {
    constexpr int most_probes = 24;
    std::pair<double, double> older{0, at_start}, newer{end.length, at_end};
    const bool starts_positive = std::isnan(at_start) ? !(at_end > 0) : at_start > 0;
    bool is_newer_past = true;
    std::optional<Probe> best;
    for (int count = 0, failures = 0; count < most_probes && failures < 3; ++count) {
        const double share = older.second / (older.second - newer.second);
        // Newton's method may fail at a branch point itself, and succeed a little beside it.
        const double length = std::lerp(older.first, newer.first, share >= 0 && share <= 1 ? share : 0.5) +
                              failures * 1e-3 * (older.first - newer.first);
        if (best && std::abs(length - best->length) < tolerance) break;
        std::optional<Probe> probe = probe_at(length);
        const BranchVector aside =
            probe ? moved_along(moved_along(probe->point.place, -1, progress_.head.place), -length / end.length,
                                moved_along(end.point.place, -1, progress_.head.place))
                  : BranchVector{};
        if (!probe || std::sqrt(continuation_.dot(aside, aside)) > end.length / 4) {
            ++failures;
            continue;
        }
        const double value = measure(*probe);
        const bool is_past = (value > 0) != starts_positive;
        if (is_past == is_newer_past) {
            older.second /= count == 0 ? 1 : 2;
        } else {
            older = newer;
        }
        newer = {length, value}, is_newer_past = is_past;
        best = std::move(probe);
    }
    if (best) return std::move(*best);
    listener_.warn(fmt::format("a special point near {:.6g} could not be located, and is marked at the end of its step",
                               end.point.place.parameter));
    Probe last = end;
    continuation_.go_to(last.point.place);
    measure(last);
    return last;
}

std::vector<BranchTracer::Special> BranchTracer::find_special_points(const Probe& next) {
    constexpr double tolerance = 1e-9, of_fold = 1e-7, alike = 1e-5;
    const BranchPoint &head = progress_.head, &end = next.point;
    const auto [fewer, more] = std::minmax(head.unstable, end.unstable);
    std::vector<Special> found;
    const bool turns = (head.tangent.parameter > 0) != (end.tangent.parameter > 0) &&
                       std::abs(head.tangent.parameter - end.tangent.parameter) > 1e-7 * range_;
    if (turns) {
        const auto slope = [](const Probe& probe) { return probe.point.tangent.parameter; };
        // At a fold an eigenvalue changes its sign. Where it only touches 0, the branch turns through another.
        const bool is_fold = fewer != more || more == system_.most_eigenvalues() || end.growths.empty();
        found.push_back(
            {locate(next, head.tangent.parameter, end.tangent.parameter, slope, is_fold ? of_fold : 1e-3 * next.length),
             is_fold ? "fold" : "branch", 0});
        if (more - fewer <= 1) return found;
    }
    bool lacks_fold = turns;
    for (std::size_t k = fewer; k < more;) {
        const EigenRequest request{std::min(more + 2, system_.most_eigenvalues()), 1e-7, false};
        const auto growth = [&](Probe& probe) {
            return (probe.modes = find_eigenmodes(system_, request)).at(k).value.real();
        };
        const auto known = [&](const BranchPoint& point) { return k < point.growths.size() ? point.growths[k] : NAN; };
        Special special{locate(next, known(head), known(end), growth, tolerance), "branch"};
        const std::vector<Eigenmode>& modes = special.probe.modes;
        const double near =
            alike * std::abs(std::isnan(known(head) - known(end)) ? span_of_modes(modes) : known(head) - known(end));
        while (k + special.multiplicity < more &&
               modes[k].value.real() - modes[k + special.multiplicity].value.real() < near)
            ++special.multiplicity;
        if (const double frequency = std::abs(modes[k].value.imag()); frequency > 1e3 * near)
            special.kind = "hopf", special.frequency = frequency;
        k += special.multiplicity;
        if (lacks_fold && special.kind == "branch" &&
            std::abs(special.probe.length - found[0].probe.length) < 1e-3 * next.length) {
            lacks_fold = false;
            if (special.multiplicity == 1) continue;
        }
        found.push_back(std::move(special));
    }
    std::ranges::stable_sort(found, {}, [](const Special& own) { return own.probe.length; });
    return found;
}

// The tangent is ill-defined at the point itself, so the chord of the step stands for it.
void BranchTracer::add_junction(const Special& special, const Probe& next) {
    const BranchVector& place = special.probe.point.place;
    const BranchVector chord = continuation_.unit(moved_along(next.point.place, -1, progress_.head.place)),
                       none = moved_along(place, -1, place);
    std::vector<BranchVector> directions;
    if (special.multiplicity == 0) {
        directions.push_back({none.state, range_});
    } else {
        continuation_.go_to(place);
        std::vector<Eigenmode> modes = find_eigenmodes(system_, {special.probe.modes.size(), 1e-7, false, true});
        std::ranges::stable_sort(modes, {}, [](const Eigenmode& mode) { return std::abs(mode.value); });
        std::vector<HostState> kernel;
        for (const Eigenmode& mode : std::span(modes).first(special.multiplicity)) {
            BranchVector own{mode.value.imag() < 0 ? mode.imaginary : mode.real};
            for (const HostState& other : kernel) own = moved_along(own, -system_.dot(own.state, other), {other});
            kernel.push_back(continuation_.unit(own).state);
        }
        for (const std::vector<double>& factors :
             symmetric_combinations(system_.problem().grid, system_.volumes(), kernel)) {
            BranchVector sum = none;
            for (std::size_t k = 0; k < kernel.size(); ++k) sum = moved_along(sum, factors[k], {kernel[k]});
            directions.push_back(moved_along(sum, -continuation_.dot(sum, chord), chord));
        }
    }
    for (const BranchVector& direction : directions) {
        for (const double sign : {1.0, -1.0})
            progress_.exits.push_back(
                {progress_.junctions.size(), continuation_.unit(moved_along(none, sign, direction)), progress_.scales});
    }
    progress_.junctions.push_back(place);
}

// The branch that goes through it has been followed, or will be. The way back need not.
bool BranchTracer::joins_junction(const Probe& next) {
    const BranchPoint& head = progress_.head;
    const BranchVector chord = moved_along(next.point.place, -1, head.place);
    const double square = continuation_.dot(chord, chord);
    for (std::size_t number = 0; number < progress_.junctions.size(); ++number) {
        const BranchVector way = moved_along(progress_.junctions[number], -1, head.place);
        const double share = continuation_.dot(way, chord) / square;
        const BranchVector aside = moved_along(way, -share, chord);
        const bool changes =
            head.unstable != next.point.unstable || (head.tangent.parameter > 0) != (next.point.tangent.parameter > 0);
        if (!changes || share <= 0 || share > 1 || continuation_.dot(aside, aside) > 0.01 * square) continue;
        const bool turns = (head.tangent.parameter > 0) != (next.point.tangent.parameter > 0);
        std::erase_if(progress_.exits, [&](const BranchProgress::Exit& exit) {
            const double cosine = continuation_.dot(exit.direction, chord) / std::sqrt(square);
            return exit.junction == number && (turns ? std::abs(cosine) : -cosine) > 0.5;
        });
        BranchRow row = row_of({progress_.junctions[number], {}}, head.unstable);
        row.point = "branch";
        add_row(std::move(row));
        end_branch("it joins an earlier branch");
        return true;
    }
    return false;
}

std::optional<BranchTracer::Probe> BranchTracer::stop_at_end_of_range(const Probe& beyond) {
    const auto [low, high] = std::minmax(settings_.first, settings_.last);
    const double end = beyond.point.place.parameter > (low + high) / 2 ? high : low;
    const auto excess = [&](const Probe& probe) { return probe.point.place.parameter - end; };
    if (progress_.head.place.parameter == end) return std::nullopt;
    Probe last = locate(beyond, progress_.head.place.parameter - end, excess(beyond), excess, 1e-7);
    BranchVector place{last.point.place.state, end};
    if (const auto exact = continuation_.step({place, {moved_along(place, -1, place).state, range_}}, 0))
        last.point.place = exact->place;
    continuation_.go_to(last.point.place);
    return last;
}

void BranchTracer::take_step() {
    constexpr double travelling = 1e-4, standing = 1e-6;
    constexpr std::size_t most_standstills = 8;
    BranchPoint& head = progress_.head;
    std::optional<Probe> next = try_step();
    if (!next) return end_branch("it was lost: Newton's method fails, however short the step");
    if (drift_of(system_) > travelling) return end_branch("its pattern starts to travel");
    const auto [low, high] = std::minmax(settings_.first, settings_.last);
    const bool is_last = next->point.place.parameter <= low || next->point.place.parameter >= high;
    if (is_last && !(next = stop_at_end_of_range(*next))) return end_branch("");
    count_unstable(next->point);
    if (joins_junction(*next)) return;
    // A turn with no change of stability may also be two events, which shorter steps tell apart.
    const bool is_in_doubt = (head.tangent.parameter > 0) != (next->point.tangent.parameter > 0) &&
                             head.unstable == next->point.unstable && head.unstable < system_.most_eigenvalues() &&
                             !head.growths.empty();
    if (is_in_doubt && next->length > first_arc / 4 && std::abs(head.tangent.parameter) > standing * range_) {
        progress_.step = next->length / 2;
        return;
    }
    for (const Special& special : find_special_points(*next)) {
        const bool ends = special.kind == "branch" && special.multiplicity == 0;
        BranchRow row = row_of(special.probe.point, std::min(head.unstable, next->point.unstable));
        row.point = special.kind, row.frequency = special.frequency;
        add_row(std::move(row));
        if (special.kind == "branch") add_junction(special, *next);
        if (ends) return end_branch("it joins another branch");
    }
    add_row(row_of(next->point, next->point.unstable));
    head = std::move(next->point);
    for (std::size_t s = 0; s < progress_.scales.size(); ++s)
        progress_.scales[s] = std::max(progress_.scales[s], greatest_of(head.place.state[s]));
    system_.set_sizes(progress_.scales);
    progress_.standstills = std::abs(head.tangent.parameter) < standing * range_ ? progress_.standstills + 1 : 0;
    if (is_last) return end_branch("");
    if (progress_.standstills >= most_standstills)
        return end_branch("its state goes on changing, while the parameter stays");
    if (++progress_.points >= settings_.most_points) end_branch("it has the most points that were allowed");
}

bool BranchTracer::leave_junction() {
    constexpr int most_iterations = 30;
    const BranchProgress::Exit exit = std::move(progress_.exits.front());
    progress_.exits.pop_front();
    system_.set_sizes(progress_.scales = exit.scales);
    const BranchPoint junction{progress_.junctions[exit.junction], exit.direction};
    const auto [low, high] = std::minmax(settings_.first, settings_.last);
    std::optional<BranchPoint> first;
    bool is_in_range = false;
    for (progress_.step = first_arc; progress_.step > 1e3 * shortest_arc; progress_.step /= 4) {
        first = continuation_.step(junction, progress_.step, most_iterations);
        is_in_range = first && first->place.parameter > low && first->place.parameter < high;
        if (is_in_range && std::abs(first->place.parameter - junction.place.parameter) < longest_arc * range_) break;
    }
    if (!first)
        listener_.warn_once(
            fmt::format("a branch that should leave the point at {:.6g} was not found", junction.place.parameter));
    if (!first || !is_in_range) return false;
    count_unstable(*first);
    const BranchRow row = row_of(*first, first->unstable);
    for (const auto& [other, earlier] : progress_.departures) {
        if (other == exit.junction && are_alike(earlier, row, junction.place.parameter, range_)) return false;
    }
    progress_.departures.push_back({exit.junction, row});
    BranchRow start = row_of(junction, first->unstable);
    start.point = "branch";
    add_row(std::move(start));
    add_row(row_of(*first, first->unstable));
    progress_.head = std::move(*first);
    progress_.points = 2, progress_.standstills = 0;
    return true;
}

bool BranchTracer::advance() {
    if (progress_.is_on_branch) {
        take_step();
    } else if (progress_.exits.empty() || progress_.endings.size() >= settings_.most_branches) {
        return false;
    } else {
        progress_.is_on_branch = leave_junction();
    }
    progress_.length_choice = system_.length_choice();
    return true;
}

}  // namespace dapple
