#include "solver/model/local/stages.hpp"

#include <algorithm>
#include <set>
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/limits.hpp"
#include "solver/model/local/geometry.hpp"

namespace dapple {
namespace {

/// Of one species' transport: the fastest decay, and the rate at which drift crosses cells.
struct Stiffness {
    double decay = 0, drift = 0;
    double smoothing = 0;  ///< The part of the decay that is uniform diffusion of the species itself.
    double crossing = 0;   ///< The substeps that the drift needs in a unit of time.
};

constexpr double limited_crossings = 3;

Stiffness stiffness_of(const Problem& problem, const StiffnessBounds& bounds) {
    constexpr double margin = 1.03, of_series = 2.47, of_materials = 1.3, of_eighth_order = 1.63, of_centre = 1.5;
    const Grid& grid = problem.box();
    double curvature = 0, slope = 0;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        curvature += 4 / std::pow(grid.spacing(axis), 2), slope += 1 / grid.spacing(axis);
    curvature *= problem.numerics.method == Method::spectral            ? of_series
                 : problem.has_locations()                              ? membrane_stiffness
                 : problem.shape                                        ? cut_stiffness
                 : problem.numerics.method == Method::finite_difference ? of_eighth_order * margin
                                                                        : margin;
    if (problem.symmetry == Symmetry::spherical) curvature *= of_centre;
    if (problem.shape) slope *= 2 * cut_stiffness;
    if (problem.symmetry != Symmetry::none) slope *= 3;

    std::map<std::pair<std::size_t, std::size_t>, Stiffness> entries;
    std::vector<Stiffness> rows(problem.species.size());
    for (std::size_t i = 0; i < bounds.coefficients.size(); ++i) {
        const StiffTerm& term = problem.stiff_terms[i];
        if (term.order == 0 && !term.is_at_wall && bounds.reaction > 0) continue;
        const bool varies = (problem.graph[term.coefficient].uses & (uses_position | uses_input)) != 0;
        const double size = bounds.coefficients[i] * (varies ? of_materials : 1) * std::pow(curvature, term.order / 2) *
                            (term.order % 2 == 0 ? 1 : slope);
        Stiffness& entry = entries[{term.row, term.column}];
        entry.decay += term.is_at_wall ? 2 * size : term.order % 2 == 0 ? size : 0;
        entry.drift += term.is_at_wall || term.order % 2 == 0 ? 0 : size;
        if (term.order == 2 && term.row == term.column && problem.graph[term.coefficient].is_constant() &&
            !problem.graph[term.coefficient].is_zero() && term.is_isotropic)
            rows[term.row].smoothing = size;
    }
    // Species that move each other do so at the geometric mean of the two rates.
    for (const auto& [place, entry] : entries) {
        const auto mirror = entries.find({place.second, place.first});
        if (mirror == entries.end()) continue;
        rows[place.first].decay += std::sqrt(entry.decay) * std::sqrt(mirror->second.decay);
        rows[place.first].drift += std::sqrt(entry.drift) * std::sqrt(mirror->second.drift);
    }
    // A limited drift may cross a third of a cell. But within D / v^2, diffusion keeps every wave stable.
    for (Stiffness& row : rows)
        row.crossing = row.drift * (row.smoothing > 0 ? std::min(limited_crossings, 4 * row.drift / row.smoothing)
                                                      : limited_crossings);
    return {.decay = std::ranges::max(rows, {}, &Stiffness::decay).decay + bounds.reaction,
            .drift = std::ranges::max(rows, {}, &Stiffness::drift).drift,
            .crossing = std::ranges::max(rows, {}, &Stiffness::crossing).crossing};
}

/// Whether each axis has the same coefficient.
bool is_isotropic(Problem& problem, NodeId transport, NodeId species, int order) {
    std::set<NodeId> coefficients;
    for (std::size_t axis = 0; axis < problem.box().dimensions; ++axis) {
        std::array<double, 3> direction{};
        direction.at(axis) = 1;
        coefficients.insert(wave_coefficient(problem.graph, transport, species, order, direction).id);
    }
    return coefficients.size() == 1;
}

/// Beside diffusion, a drift up a gradient or from a varying diffusivity makes no wave travel, and needs no substeps.
Formula without_derivatives(Formula coefficient) {
    Graph& graph = *coefficient.graph;
    const auto is_derivative = [](const Node& node) { return node.op == Op::derivative || node.op == Op::lap; };
    NodeMap done;
    return {&graph, rewrite(
                        graph, coefficient.id, is_derivative, [&](NodeId) { return graph.number(0); }, done)};
}

}  // namespace

RklStage StagePlan::stage(std::size_t substep, std::size_t number, double dt) const {
    const double h = dt / static_cast<double>(substeps), s = static_cast<double>(stages),
                 j = static_cast<double>(number);
    const auto at = [&](double share) {
        return (static_cast<double>(substep) + share) / static_cast<double>(substeps);
    };
    if (is_rk4)
        return number == 4 ? RklStage{4, 1.0 / 3, 2.0 / 3, 1.0 / 3, h / 6, at(1)}
                           : RklStage{number, 0, 0, 0, number == 3 ? h : h / 2, at(number == 1 ? 0 : 0.5)};
    if (stages == 2) return number == 1 ? RklStage{1, 0, 0, 0, h, at(0)} : RklStage{2, 0.5, 0, 0, h / 2, at(1)};
    const double w = 4 / (s * s + s - 2);
    if (number == 1) return {1, 0, 0, 0, h * w / 3, at(0)};
    const auto b = [](double n) { return n < 2 ? 1.0 / 3 : (n * n + n - 2) / (2 * n * (n + 1)); };
    const double previous = (2 * j - 1) / j * b(j) / b(j - 1), older = number == 2 ? 0 : (1 - j) / j * b(j) / b(j - 2);
    return {
        number, previous, older, -3 * (1 - b(j - 1)) * previous, h * w * previous, at(b(j - 1) * w * j * (j - 1) / 2)};
}

void find_stiff_terms(Problem& problem) {
    Graph& graph = problem.graph;
    for (std::size_t row = 0; row < problem.species.size(); ++row) {
        const Species& own = problem.species[row];
        if (own.is_algebraic) continue;
        const NodeId transport = split_pointwise(graph, own.remainder).spatial.id;
        const std::vector<SpeciesOrder> orders = derivative_orders(graph, transport, problem.species.size());
        for (std::size_t column = 0; column < problem.species.size(); ++column) {
            const NodeId other = problem.species[column].value;
            const int highest = orders[column].highest;
            // A species that only varies this one's diffusivity is like such a drift. Among many species, those pairs
            // would be too many to bound.
            if (problem.species.size() > limits::exponential_species && highest < orders[row].highest &&
                orders[column].bare <= 0)
                continue;
            for (int order = highest; order > 0; --order) {
                Formula coefficient = greatest_coefficient(problem, transport, other, order, true);
                if (order < highest) coefficient = without_derivatives(coefficient);
                if (!coefficient.is(0))
                    problem.stiff_terms.push_back({row, column, static_cast<std::size_t>(order), coefficient.id, false,
                                                   is_isotropic(problem, transport, other, order)});
            }
        }
        for (const BoundaryCondition& wall : own.walls()) {
            // In series with diffusion, an exchange is no stiffer than a held wall.
            if (wall.kind != BoundaryCondition::Kind::influx || derivative_order(graph, transport, own.value) == 2)
                continue;
            problem.stiff_terms.push_back({row, row, 1, slope_by(graph, wall.value, own.value).call(Op::abs).id, true});
        }
        // Bounds on a nonlinear reaction overstate too much to be of use.
        const Formula decay = -slope_by(graph, split_pointwise(graph, own.remainder).pointwise.id, own.value);
        if (!problem.numerics.splits_reaction && (graph[decay.id].uses & uses_species) == 0)
            problem.stiff_terms.push_back({row, row, 0, decay.id});
    }
}

double fastest_stage_rate(const Problem& problem, const StiffnessBounds& bounds) {
    const Stiffness found = stiffness_of(problem, bounds);
    return found.decay + found.drift;
}

StagePlan choose_stages(const Problem& problem, const StiffnessBounds& bounds, double dt) {
    constexpr double most_substeps = 1e15, preference = 1.3, noisy_decay = 0.5;
    const double most_stages = problem.precision == Precision::float32 ? 64 : 256;  // rounding grows with their square
    const auto [decay, drift, smoothing, crossing] = stiffness_of(problem, bounds);
    // Users' round numbers often lie right at a limit, and rounding must not take them past it.
    const auto round_up = [](double count) { return std::ceil(count * (1 - 1e-12)); };
    const auto whole = [&](double count) { return std::clamp(round_up(count), 1.0, most_substeps); };
    if (constexpr double damped_decay = 2.5; problem.numerics.scheme == Scheme::rk4)
        return {static_cast<std::size_t>(whole(dt * (decay / damped_decay + limited_crossings * drift))), 4, true};
    const double by_heun = whole(dt * (decay / (problem.has_noise() ? noisy_decay : 2) + limited_crossings * drift));
    const double reach = dt * (decay + 2 * drift);
    const double substeps = whole(std::max(crossing * dt, 2 * reach / (most_stages * (most_stages + 1) - 2)));
    const double stages = std::clamp(round_up((std::sqrt(9 + 8 * reach / substeps) - 1) / 2), 3.0, most_stages);
    if (problem.has_noise() || 2 * by_heun <= (drift > 0 ? preference : 1) * substeps * stages)
        return {static_cast<std::size_t>(by_heun), 2};
    return {static_cast<std::size_t>(substeps), static_cast<std::size_t>(stages)};
}

StagePlan choose_stages_of_half(const Problem& problem, const StiffnessBounds& bounds, double half_step) {
    const StagePlan whole = choose_stages(problem, bounds, 2 * half_step);
    const StagePlan own = choose_stages(problem, bounds, half_step / static_cast<double>(whole.substeps));
    return {whole.substeps, own.substeps == 1 ? own.stages : whole.stages, whole.is_rk4};
}

}  // namespace dapple
