#include "solver/stepping/switch_finder.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/formula/time_series.hpp"
#include "solver/model/equations/switches.hpp"
#include "solver/support/errors.hpp"

namespace dapple {
namespace {

std::vector<NodeId> sides_of(Graph& graph, std::vector<NodeId> switches) {
    for (NodeId& id : switches) {
        if (graph[id].op == Op::mod) id = graph.apply(Op::floor, {graph.apply(Op::divide, graph[id].operands)});
    }
    return switches;
}

}  // namespace

std::vector<NodeId> stepping_formulas(const Problem& problem) {
    std::vector<NodeId> roots;
    for (const Species& species : problem.species) {
        roots.insert(roots.end(), {species.linear, species.remainder, species.noise, species.conserved_noise});
        for (const BoundaryCondition& wall : species.walls()) {
            if (wall.has_value()) roots.push_back(wall.value);
        }
    }
    for (const History& history : problem.histories) roots.push_back(history.argument);
    return roots;
}

SwitchFinder::SwitchFinder(const Problem& problem)
    : problem_(problem),
      graph_(problem.graph),
      switches_(find_switches(graph_, stepping_formulas(problem))),
      sides_(sides_of(graph_, switches_)),
      at_time_(graph_, sides_),
      over_times_(graph_, sides_) {
    for (const NodeId id : graph_.walk(stepping_formulas(problem))) {
        if (graph_[id].op == Op::series)
            std::ranges::copy(graph_.series_of(graph_[id]).corners(), std::back_inserter(corners_));
    }
    std::ranges::sort(corners_);
}

double SwitchFinder::margin(double time) const {
    return 32 * std::numeric_limits<double>::epsilon() * std::max(std::abs(time), 1e-9 * problem_.clock.dt);
}

// The spans that are searched follow from `from` alone, so a restart finds the same bits.
std::optional<double> SwitchFinder::next(double from, double limit) {
    if (from != from_) from_ = searched_ = from, found_.reset();
    const auto corner = std::ranges::upper_bound(corners_, from);
    const bool has_corner = corner != corners_.end() && *corner <= limit;
    while (!switches_.empty() && !found_ && searched_ < (has_corner ? *corner : limit)) {
        const double longest = problem_.clock.is_automatic ? INFINITY : 65536 * problem_.clock.dt;
        const double end =
            searched_ + std::max(std::clamp(searched_ - from_, problem_.clock.dt, longest), margin(searched_));
        effort_ = 0;
        found_ = search(searched_, end);
        searched_ = end;
    }
    return corner != corners_.end() && (found_ ? *corner < *found_ : has_corner) ? *corner : found_;
}

std::vector<double> SwitchFinder::sides_at(double time) {
    const std::span<const double> sides = at_time_.evaluate([time](NodeId) { return time; });
    std::vector<double> copy(sides.begin(), sides.end());
    std::ranges::replace_if(
        copy, [](double side) { return std::isnan(side); }, INFINITY);
    return copy;
}

std::optional<double> SwitchFinder::search(double from, double to) {
    constexpr std::size_t most_effort = 2'000'000, effort_of_doubt = 100;
    const auto bounds = over_times_.evaluate([&](NodeId) { return Interval{from, to}; });
    // Bounds round otherwise than values do, so they may place a switch a little aside.
    const bool has_changed = sides_at(from) != sides_at(to);
    if (!has_changed && std::ranges::all_of(bounds, [](const Interval& side) { return side.width() == 0; }))
        return std::nullopt;
    if (++effort_ > most_effort) refuse(from, to);
    const double middle = from + (to - from) / 2;
    if (to - from > margin(middle) / 32) {
        const std::optional<double> early = search(from, middle);
        return early ? early : search(middle, to);
    }
    if (!has_changed) {
        effort_ += effort_of_doubt;
        return std::nullopt;
    }
    if (sides_at(to - margin(to)) == sides_at(to + margin(to))) refuse(from, to);
    return to;
}

void SwitchFinder::refuse(double from, double to) const {
    const auto is_open = [&](NodeId side) {
        return IntervalEvaluator(graph_, {side}).evaluate([&](NodeId) { return Interval{from, to}; })[0].width() != 0;
    };
    const auto culprit = static_cast<std::size_t>(std::ranges::find_if(sides_, is_open) - sides_.begin());
    throw InputError(
        fmt::format("the switch {} cannot be located near t = {:.12g}: it changes within the rounding of time, or "
                    "stays too close to changing. Write it as a comparison of t, or of mod(t, period), with a constant",
                    problem_.print(switches_.at(culprit), true), from));
}

}  // namespace dapple
