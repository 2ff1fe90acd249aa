#include "solver/builder/method_judge.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/formula/calculus.hpp"
#include "solver/model/equations/invasion.hpp"
#include "solver/model/equations/locality.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/histories.hpp"
#include "solver/model/local/layers.hpp"
#include "solver/model/model.hpp"

namespace dapple {
namespace {

/// Above this cell Peclet number, drift makes features that diffusion does not widen to a cell.
constexpr double ringing_peclet = 2;
/// A viscous shock is a tanh, which a series follows until its width is a cell. That is at this number.
constexpr double shock_peclet = 4;

bool jumps_in_space(const Graph& graph, NodeId formula) {
    return std::ranges::any_of(graph.walk({formula}), [&](NodeId id) {
        const Node& node = graph[id];
        return can_jump(node.op) && (node.op == Op::choose ? graph[node.operands[0]].is_field : node.is_field);
    });
}

double range_of(const StateSample::Field& field) { return 2 * bounds_of(field).half_width(); }

}  // namespace

bool has_held_wall(const Problem& problem) {
    return std::ranges::any_of(problem.species, [](const Species& own) {
        return std::ranges::any_of(own.walls(), &BoundaryCondition::is_fixed);
    });
}

MethodJudge::MethodJudge(Problem problem) : problem_(std::move(problem)), can_invade_(may_invade(problem_)) {
    Graph& graph = problem_.graph;
    for (const Species& own : problem_.own_species()) {
        Transport& moved = transport_.emplace_back(Transport{derivative_order(graph, own.written_rate, own.value)});
        if (moved.order < 1) continue;
        moved.has_hidden_layer = has_unresolved_layer(problem_, own, own.written_rate);
        moved.diffusivity = greatest_coefficient(problem_, own.written_rate, own.value,
                                                 std::max(2, moved.order - moved.order % 2), true)
                                .id;
        moved.reaction = split_pointwise(graph, own.written_rate).pointwise.id;
        for (std::size_t axis = 0; axis < problem_.grid.dimensions && moved.order <= 2; ++axis) {
            std::array<double, 3> direction{};
            direction.at(axis) = 1;
            const NodeId speed = moved.speeds.at(axis) =
                wave_coefficient(graph, own.written_rate, own.value, 1, direction).id;
            moved.can_steepen = moved.can_steepen || ((graph[speed].uses & uses_species) != 0 &&
                                                      !graph[speed].has_derivative() && !problem_.has_noise());
        }
    }
}

bool MethodJudge::can_find() const {
    const Graph& graph = problem_.graph;
    const auto is_plain = [&](const Transport& moved) {
        if (moved.order < 1) return true;
        const auto speeds = std::span(moved.speeds).first(moved.order <= 2 ? problem_.grid.dimensions : 0);
        return !graph[moved.diffusivity].is_field &&
               std::ranges::all_of(speeds, [&](NodeId speed) { return graph[speed].is_number(0); });
    };
    return can_invade_ || has_held_wall(problem_) || !problem_.histories.empty() ||
           !std::ranges::all_of(transport_, is_plain);
}

bool MethodJudge::can_steepen() const { return std::ranges::any_of(transport_, &Transport::can_steepen); }

std::optional<Ground> MethodJudge::find_rough_transport(const StateSample& state, std::size_t species,
                                                        bool has_jump) const {
    constexpr double steep = 0.5, vanishing = 1e-9;
    const Graph& graph = problem_.graph;
    const Grid& grid = problem_.grid;
    const Transport& moved = transport_[species];
    const std::string& name = problem_.species[species].name;
    const StateSample::Field diffusion = state.evaluate(moved.diffusivity);
    const auto [least, most] = bounds_of(diffusion);
    const bool varies = graph[moved.diffusivity].is_field && !graph[moved.diffusivity].has_derivative();
    const bool follows_species = (graph[moved.diffusivity].uses & uses_species) != 0;
    // A layer may lie between the points, so the formula counts too.
    if (varies &&
        (jumps_in_space(graph, moved.diffusivity) || (!follows_species && state.steepest(diffusion) > steep * most)))
        return Ground{Method::finite_volume, fmt::format("the diffusivity of {} jumps", name), Ground::Kind::materials};
    if (moved.has_hidden_layer)
        return Ground{Method::finite_volume, fmt::format("the diffusivity of {} has a layer thinner than a cell", name),
                      Ground::Kind::materials};
    bool vanishes = !follows_species && most > 0 && least <= vanishing * most;
    for (std::size_t i = 0; i < diffusion.size() && follows_species; ++i)
        vanishes = vanishes || state.is_void(diffusion, i, vanishing * most);
    if (varies && vanishes)
        return Ground{Method::finite_volume, fmt::format("the diffusion of {} vanishes in places", name)};
    for (std::size_t axis = 0; axis < grid.dimensions && moved.order <= 2; ++axis) {
        if (varies && has_jump && !grid.has_walls(axis))
            return Ground{Method::finite_volume,
                          fmt::format("{} starts with a jump, under a variable diffusivity", name)};
        const NodeId speed = moved.speeds.at(axis);
        if (graph[speed].is_zero()) continue;
        const bool meets_jump =
            has_jump || jumps_in_space(graph, moved.reaction) || state.jump(state.evaluate(moved.reaction)) > 0;
        if (!meets_jump && !grid.has_walls(axis)) continue;
        // A flow that is at rest now may start before the jump has been smoothed.
        double fastest = bounds_of(state.evaluate(speed)).magnitude();
        for (int power = -6; power <= 6 && meets_jump && (graph[speed].uses & uses_time) != 0; power += 2)
            fastest =
                std::max(fastest, bounds_of(state.evaluate(speed, {.later = std::ldexp(0.618, power)})).magnitude());
        if (fastest * grid.spacing(axis) > ringing_peclet * most)
            return Ground{Method::finite_volume, fmt::format("the drift of {} outruns its diffusion across a cell, {}",
                                                             name, meets_jump ? "from a jump" : "towards a wall")};
    }
    return std::nullopt;
}

double MethodJudge::steepening(const StateSample& state, std::size_t species) const {
    const Transport& moved = transport_[species];
    if (!moved.can_steepen) return 0;
    double crossing = 0;
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis)
        crossing = std::max(crossing, range_of(state.evaluate(moved.speeds.at(axis))) * problem_.grid.spacing(axis));
    return crossing > 0 ? crossing / bounds_of(state.evaluate(moved.diffusivity)).high : 0;
}

// The ripple of a front passes this share when it is some four cells wide, where the series still holds it well.
std::optional<Ground> MethodJudge::find_shock(const StateSample& state) const {
    constexpr double rough = 2e-3;
    for (std::size_t s = 0; s < transport_.size(); ++s) {
        if (steepening(state, s) > shock_peclet && state.ripple(state.species(s)) > rough * range_of(state.species(s)))
            return Ground{Method::finite_volume, problem_.species[s].name + " steepens into a shock"};
    }
    return std::nullopt;
}

// A step carries a front about a cell, so one that is w cells wide needs w steps to break.
Step MethodJudge::safe_steps(const StateSample& state) const {
    constexpr double share = 0.25, least = 2, while_damped = 16;
    double steps = 1e15;
    for (std::size_t s = 0; s < transport_.size(); ++s) {
        if (!transport_[s].can_steepen) continue;
        const double steepest = state.steepest(state.species(s)), peclet = steepening(state, s);
        const double width = steepest > 0 ? range_of(state.species(s)) / steepest : 1 / share * while_damped;
        steps = std::min(
            steps, std::max(share * width, peclet > shock_peclet ? least : while_damped / std::max(peclet, 0.05)));
    }
    return static_cast<Step>(steps);
}

std::optional<Ground> MethodJudge::find_invasion(const StateSample& state, bool counts_empty_species) {
    const auto invader = can_invade_ ? find_invader(problem_, state, counts_empty_species) : std::nullopt;
    if (!invader) return std::nullopt;
    return Ground{has_held_wall(problem_) ? Method::finite_volume : Method::finite_difference,
                  problem_.species[*invader].name + " invades a state in which the rounding of a transform would grow",
                  Ground::Kind::invasion};
}

// The ringing of a jump soon fades, but a history would keep it: an extreme always, and a condition if the ringing can
// switch it on a plateau. In so many h^2 / D, finite volumes damp the shortest wave by 1e-10.
std::optional<Ground> MethodJudge::find_recorded_ringing(const StateSample& state) {
    constexpr double ringing = 0.03, plateau = 0.05, fading = 6;
    const Grid& grid = problem_.grid;
    const auto is_deceived = [&](const History& history, std::size_t s, double height) {
        const NodeId watched = watched_formula(problem_.graph, history);
        if (history.op == Op::time_integral || !contains(problem_.graph, watched, problem_.species[s].value))
            return false;
        if (history.op == Op::time_maximum || history.op == Op::time_minimum) return true;
        const StateSample::Field below = state.evaluate(watched, {s, -ringing * height}),
                                 above = state.evaluate(watched, {s, ringing * height});
        double switched = 0;
        for (std::size_t i = 0; i < below.size(); ++i) switched += (below[i] > 0) != (above[i] > 0) ? 1 : 0;
        return switched > plateau * static_cast<double>(below.size());
    };
    std::optional<Ground> found;
    for (std::size_t s = 0; s < transport_.size() && !problem_.histories.empty(); ++s) {
        if (transport_[s].order < 1 || transport_[s].order > 2) continue;
        const double height = std::max(state.jump(state.species(s)), state.jump_at_walls(s));
        if (height == 0 ||
            std::ranges::none_of(problem_.histories, [&](const History& own) { return is_deceived(own, s, height); }))
            continue;
        double spacing = 0;
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis) spacing = std::max(spacing, grid.spacing(axis));
        const double until =
            state.time() + fading * spacing * spacing / bounds_of(state.evaluate(transport_[s].diffusivity)).low;
        if (!found || until > found->until)
            found = {Method::finite_volume,
                     fmt::format("a history would record the ringing of a jump in {}", problem_.species[s].name),
                     Ground::Kind::other, until};
    }
    return found;
}

std::optional<Ground> MethodJudge::judge_new(const StateSample& state, const std::vector<NodeId>& formulas) {
    for (std::size_t s = 0; s < transport_.size(); ++s) {
        if (transport_[s].order < 1) continue;
        const bool has_jump = state.jump(state.species(s)) > 0 ||
                              (!state.is_whole() && !formulas.empty() && jumps_in_space(problem_.graph, formulas[s]));
        if (auto rough = find_rough_transport(state, s, has_jump)) return rough;
    }
    if (auto invasion = find_invasion(state, true)) return invasion;
    // Only a slope suffers here, so a spectral scheme that is asked for stands.
    const Model& model = *problem_.model;
    const bool asks_for_spectral =
        (model.time.scheme && model.time.scheme->text != "implicit") ||
        std::ranges::any_of(model.species, [](const auto& own) { return own.linear.has_value(); });
    for (std::size_t s = 0; s < transport_.size() && !asks_for_spectral; ++s) {
        if (is_curved_at_held_wall(problem_, problem_.species[s], problem_.species[s].written_rate))
            return Ground{.reason = problem_.species[s].name + " is curved at a held wall", .follows_state = false};
    }
    return find_recorded_ringing(state);
}

std::optional<Ground> MethodJudge::judge_evolved(const StateSample& state) {
    if (auto shock = find_shock(state)) return shock;
    return problem_.numerics.method == Method::spectral ? find_invasion(state, false) : std::nullopt;
}

}  // namespace dapple
