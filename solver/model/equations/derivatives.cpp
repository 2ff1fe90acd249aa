#include "solver/model/equations/derivatives.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "solver/model/equations/fluxes.hpp"
#include "solver/model/equations/scaled_divergence.hpp"
#include "solver/model/host/input_slopes.hpp"

namespace dapple {
namespace {

bool meets_walls(const Node& node, const Grid& grid) {
    return node.op == Op::derivative ? grid.has_walls(node.index) : node.op == Op::lap && grid.has_walls();
}

Parity parity_at(Basis basis, std::size_t wall) { return is_odd_at(basis, wall) ? Parity::odd : Parity::even; }

}  // namespace

DerivativeResolver::DerivativeResolver(Problem& problem) : problem_(problem), graph_(problem.graph) {
    for (std::size_t i = 0; i < 6; ++i) {
        parities_.emplace_back(graph_, [this, i](const Node& leaf) { return leaf_parity(leaf, i / 2, i % 2); });
    }
    for (std::size_t axis = 0; axis < 3; ++axis) periodicities_.emplace_back(problem, axis);
}

Parity DerivativeResolver::leaf_parity(const Node& leaf, std::size_t axis, std::size_t wall) {
    const OperatorCode code = OperatorCode::unpack(leaf.index);
    if (leaf.op == Op::coordinate) return leaf.index == axis ? Parity::neither : Parity::even;
    if (leaf.op == Op::input) return Parity::neither;
    if (leaf.op == Op::species) {
        const BoundaryCondition& condition = problem_.species[leaf.index].boundary.at(axis).at(wall);
        if (!condition.is_fixed()) return Parity::even;
        return graph_[condition.value].is_number(0) ? Parity::odd : Parity::neither;
    }
    if (leaf.op == Op::derivative && code.axis == axis) return parity_at(derived(code.basis()), wall);
    if (leaf.op == Op::derivative || leaf.op == Op::profile) return parities_[2 * axis + wall](leaf.argument());
    return is_operator(leaf.op) ? parity_at(code.bases.at(axis), wall) : Parity::even;
}

std::optional<Basis> DerivativeResolver::symmetry(NodeId field, std::size_t axis) {
    if (!problem_.grid.has_walls(axis))
        return periodicities_[axis].is_periodic(field) ? std::optional(Basis::periodic) : std::nullopt;
    const Parity low = parities_[2 * axis](field), high = parities_[2 * axis + 1](field);
    if (low == Parity::neither || high == Parity::neither) return std::nullopt;
    return wall_basis(low == Parity::odd, high == Parity::odd);
}

std::optional<Bases> DerivativeResolver::symmetry(NodeId field) {
    const auto x = symmetry(field, 0), y = symmetry(field, 1), z = symmetry(field, 2);
    return x && y && z ? std::optional(Bases{*x, *y, *z}) : std::nullopt;
}

bool DerivativeResolver::has_fixed_species(NodeId field) const {
    const std::vector<NodeId> nodes = graph_.walk({field});
    return std::any_of(nodes.begin(), nodes.end(), [&](NodeId id) {
        return graph_[id].op == Op::species && problem_.species[graph_[id].index].bases() != even_bases(problem_.grid);
    });
}

Formula DerivativeResolver::expand_and_derive(Formula field, std::size_t axis, Basis basis) {
    if (field.is(0) || (!graph_[field.id].is_field && holds_constants(basis))) return zero(graph_);
    return {&graph_, graph_.apply(Op::derivative, {field.id}, OperatorCode::along(axis, basis).pack())};
}

Formula DerivativeResolver::derivative(NodeId field, std::size_t axis) {
    const auto is_part = [&](NodeId id) {
        if (symmetry(id, axis) || describe(graph_[id].op).apply == nullptr) return true;
        const Node& node = graph_[id];
        if (can_jump(node.op) && (node.op != Op::choose || graph_[node.operands[0]].is_field)) {
            if ((node.uses & uses_position) == 0 && !has_fixed_species(id)) return true;  // a condition on inputs
            throw TermError(id,
                            "a plain derivative between walls cannot take a formula that jumps; smooth it with tanh()");
        }
        return false;
    };
    return differentiate(graph_, field, is_part, [&](NodeId part) { return derive_part(part, axis); });
}

Formula DerivativeResolver::derive_part(NodeId part, std::size_t axis) {
    const Formula field{&graph_, part};
    if (const auto basis = symmetry(part, axis)) return expand_and_derive(field, axis, *basis);
    const Node node = graph_[part];
    if (node.op == Op::coordinate) return field.number(1);
    if (node.op == Op::input) return {&graph_, derive_input(problem_, node.index, axis)};
    if (can_jump(node.op)) return expand_and_derive(field, axis, even_bases(problem_.grid).at(axis));
    if (node.op == Op::derivative) {  // along another axis, so the two commute
        const OperatorCode code = OperatorCode::unpack(node.index);
        return expand_and_derive(derivative(node.argument(), axis), code.axis, code.basis());
    }
    // A species held at values: less the straight line through them, it is zero at its fixed walls.
    const Species& species = problem_.species[node.index];
    const auto [line, slope] = wall_line(species, axis);
    return expand_and_derive(field - line.call(Op::profile), axis, species.bases().at(axis)) + slope;
}

/// The straight line through the values at which a species is held, and its slope.
std::pair<Formula, Formula> DerivativeResolver::wall_line(const Species& species, std::size_t axis) {
    const auto& [low, high] = species.boundary.at(axis);
    const Formula first{&graph_, low.is_fixed() ? low.value : high.value};
    if (!low.is_fixed() || !high.is_fixed()) return {first, zero(graph_)};
    const Formula slope = (Formula{&graph_, high.value} - first) / first.number(problem_.grid.size.at(axis));
    const Formula position{&graph_, graph_.leaf(Op::coordinate, static_cast<std::uint32_t>(axis))};
    return {first + slope * (position - first.number(problem_.grid.origin.at(axis))), slope};
}

/// A pointwise formula with its held species on their lines, so equal to it at the fixed walls of this basis.
/// None if it has no such species.
std::optional<Formula> DerivativeResolver::at_wall_values(NodeId field, std::size_t axis, Basis own) {
    if (holds_constants(own) || graph_[field].has_derivative()) return std::nullopt;
    const auto on_line = [&](NodeId id) {
        const Species& species = problem_.species[graph_[id].index];
        return species.bases().at(axis) == own ? wall_line(species, axis).first.id : id;
    };
    NodeMap done;
    const NodeId held = rewrite(
        graph_, field, [](const Node& node) { return node.op == Op::species; }, on_line, done);
    return held == field ? std::nullopt : std::optional(Formula{&graph_, held});
}

NodeId DerivativeResolver::fractional_laplacian(NodeId id) {
    const NodeId power = graph_[id].operands[1], field = plain(graph_[id].argument());
    if (!graph_[power].is_constant()) throw TermError(id, "the power in fraclap() must be a constant");
    const std::optional<Bases> bases = symmetry(field);
    if (!bases && has_fixed_species(field)) {
        throw TermError(id,
                        "fraclap() needs species that are zero at fixed walls; solve for the difference from the wall "
                        "value, held at 0");
    }
    return graph_.apply(Op::fraclap, {field, power}, OperatorCode{0, bases.value_or(even_bases(problem_.grid))}.pack());
}

NodeId DerivativeResolver::convolution(NodeId id) {
    const NodeId kernel = graph_[id].operands[0];
    if (problem_.grid.has_walls()) throw TermError(id, "convolve() needs every axis to be periodic");
    if ((graph_[kernel].uses & ~(uses_parameter | uses_position)) != 0) {
        throw TermError(id, "the kernel, the first argument of convolve(), may depend only on x, y, z and parameters");
    }
    return graph_.apply(Op::convolve, {kernel, plain(graph_[id].argument())});
}

NodeId DerivativeResolver::resolve(NodeId id) {
    const Node node = graph_[id];
    if (node.op == Op::fraclap) return fractional_laplacian(id);
    if (node.op == Op::convolve) return convolution(id);
    const NodeId field = plain(node.argument());
    if (node.op == Op::mean || node.op == Op::integral) {
        const Formula mean{&graph_,
                           graph_.apply(Op::average, {field}, OperatorCode{0, even_bases(problem_.grid)}.pack())};
        return (node.op == Op::mean ? mean : mean.number(problem_.grid.measure()) * mean).id;
    }
    if (is_reduction(node.op)) {
        throw TermError(id, fmt::format("{}() cannot stand inside a derivative", describe(node.op).name));
    }
    if (node.op == Op::derivative) return derivative(field, node.index).id;
    if (const auto bases = symmetry(field)) return graph_.apply(Op::lap, {field}, OperatorCode{0, *bases}.pack());
    Formula sum = zero(graph_);
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis)
        sum = sum + derivative(derivative(field, axis).id, axis);
    return sum.id;
}

NodeId DerivativeResolver::plain(NodeId formula) {
    const auto is_atom = [](const Node& node) { return is_operator(node.op) || is_reduction(node.op); };
    return rewrite(
        graph_, formula, is_atom, [this](NodeId id) { return resolve(id); }, plain_);
}

// A series times the species' own must vanish at every wall for the walls to add nothing. So a flux takes the basis
// of the species' derivative: sines where nothing crosses, and cosines, which assume no value, at a fixed wall.
Formula DerivativeResolver::flux_term(NodeId id, const Species& species) {
    const Node node = graph_[id];
    const Grid& grid = problem_.grid;
    const Bases own = species.bases();
    const Formula field{&graph_, plain(node.argument())};
    if (node.op == Op::derivative) return flux_derivative(field.id, node.index, own.at(node.index));
    const auto has_series = [&](std::size_t axis) { return grid.has_walls(axis) || symmetry(field.id, axis); };
    if ((own == even_bases(grid) && !has_fixed_species(field.id) && has_series(0) && has_series(1) && has_series(2)) ||
        symmetry(field.id) == own) {
        return {&graph_, graph_.apply(Op::lap, {field.id}, OperatorCode{0, own}.pack())};
    }
    Formula sum = zero(graph_);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const Formula gradient = gradient_in_flux(field.id, axis, own.at(axis));
        sum = sum + (grid.has_walls(axis) ? expand_and_derive(gradient, axis, derived(own.at(axis)))
                                          : derivative(gradient.id, axis));
    }
    return sum;
}

/// A diffusivity that differs at the two ends of the axis is a change of material, across which the flux is continuous.
Formula DerivativeResolver::periodic_flux_derivative(NodeId flux, std::size_t axis) {
    Formula diffusive = zero(graph_), carried = diffusive;
    for (const auto& [coefficient, atom] : summands(graph_, flux, &Node::has_derivative, &Node::is_constant)) {
        Formula& sum = graph_[atom].has_derivative() ? diffusive : carried;
        sum = sum + coefficient * Formula{&graph_, atom};
    }
    if (symmetry(carried.id, axis)) return expand_and_derive({&graph_, flux}, axis, Basis::periodic);
    return expand_and_derive(diffusive, axis, Basis::periodic) + derivative(carried.id, axis);
}

/// What flows through a fixed wall without any gradient, as in advection, must carry the wall's values.
Formula DerivativeResolver::flux_derivative(NodeId flux, std::size_t axis, Basis own) {
    if (own == Basis::periodic) return periodic_flux_derivative(flux, axis);
    if (holds_constants(own)) return expand_and_derive({&graph_, flux}, axis, derived(own));
    Formula free = zero(graph_), beyond_walls = free, at_walls = free;
    for (const auto& [coefficient, atom] : summands(graph_, flux, &Node::has_derivative, &Node::is_constant)) {
        const Formula term{&graph_, atom};
        if (const auto held = at_wall_values(atom, axis, own)) {
            beyond_walls = beyond_walls + coefficient * (term - *held);
            at_walls = at_walls + coefficient * *held;
        } else {
            free = free + coefficient * term;
        }
    }
    const bool is_known_line =
        own == Basis::odd_odd && (graph_[at_walls.id].uses & ~(uses_parameter | uses_position | uses_time)) == 0;
    return expand_and_derive(beyond_walls, axis, Basis::odd_odd) +
           (is_known_line ? derivative(at_walls.id, axis) + expand_and_derive(free, axis, derived(own))
                          : expand_and_derive(free + at_walls, axis, derived(own)));
}

/// The chain rule would lose a fixed wall where the slope of a formula vanishes, as that of u^2 does at u = 0.
Formula DerivativeResolver::gradient_in_flux(NodeId field, std::size_t axis, Basis own) {
    Formula sum = zero(graph_);
    for (const auto& [coefficient, atom] : summands(
             graph_, field, [](const Node&) { return true; }, &Node::is_constant)) {
        const auto held = graph_[atom].op == Op::species ? std::nullopt : at_wall_values(atom, axis, own);
        sum = sum + coefficient * (held ? expand_and_derive(Formula{&graph_, atom} - *held, axis, own) +
                                              derivative(held->id, axis)
                                        : derivative(atom, axis));
    }
    return sum;
}

/// Whether reading it as a flux can make a difference.
bool DerivativeResolver::is_flux(NodeId id) {
    const Node node = graph_[id];
    return meets_walls(node, problem_.grid) ||
           (node.op == Op::derivative && !symmetry(plain(node.argument()), node.index));
}

NodeId DerivativeResolver::rate(NodeId formula, Species& species) {
    if (std::ranges::none_of(graph_.walk({formula}), [&](NodeId id) { return is_flux(id); })) return plain(formula);
    NodeMap done;
    return with_fluxes(formula, species, done).id;
}

Formula DerivativeResolver::with_fluxes(NodeId formula, Species& species, NodeMap& done) {
    if (const auto known = done.find(formula); known != done.end()) return {&graph_, known->second};
    const auto [terms, scaled, plain_atoms] = group_terms(graph_, formula, species.value);

    Formula sum = zero(graph_);
    for (const auto& [coefficient, atom] : terms) {
        if (plain_atoms.contains(atom) || walls_of_term(problem_, species, atom) != &species) {
            note_plain_readings(atom, species);
            sum = sum + Formula{&graph_, plain(coefficient.id)} * Formula{&graph_, plain(atom)};
            continue;
        }
        const Node node = graph_[atom];
        if (meets_walls(node, problem_.grid)) {
            const bool is_held = node.op == Op::derivative && species.bases().at(node.index) == Basis::odd_odd;
            note_reading(atom,
                         is_held ? "a plain derivative" : "the divergence of a flux that is zero at no-flux walls",
                         species);
        }
        note_plain_readings(meets_walls(node, problem_.grid) ? node.argument() : atom, species);
        const Formula term = is_flux(atom) ? flux_term(atom, species) : Formula{&graph_, plain(atom)};
        sum = sum + Formula{&graph_, plain(coefficient.id)} * term;
    }
    for (const ScaledDivergence& group : scaled) {
        const NodeId factor = product_of(graph_, group.factors).id;
        note_plain_readings(factor, species);
        sum = sum + Formula{&graph_, plain(factor)} * with_fluxes(group.sum.id, species, done);
    }
    done[formula] = sum.id;
    return sum;
}

// A flux lies in a series that is even at a held wall, and its value there is a sum over the points with Dirichlet's
// kernel.
NodeId DerivativeResolver::influx(NodeId call) {
    check_wall_exists(problem_, call);
    const Species& species = problem_.species[graph_[graph_[call].operands[0]].index];
    const std::size_t axis = graph_[call].index / 2, side = graph_[call].index % 2;
    const AxisBoundary& walls = species.boundary.at(axis);
    const Grid& grid = problem_.grid;
    const Formula none = zero(graph_);
    const NodeId coordinate = graph_.leaf(Op::coordinate, static_cast<std::uint32_t>(axis));
    const Formula wall = none.number(grid.origin.at(axis) + static_cast<double>(side) * grid.size.at(axis));
    const auto at_wall = [&](NodeId id) {
        if (is_operator(graph_[id].op)) return plain(id);
        if (graph_[id].op != Op::species) return id == coordinate ? wall.id : id;
        const BoundaryCondition& own = problem_.species[graph_[id].index].boundary.at(axis).at(side);
        return own.is_fixed() ? own.value : id;
    };
    Formula flux = none;
    if (walls.at(side).is_fixed()) {
        const std::vector<RateTerms> transports =
            transports_of(problem_, graph_, problem_.formulas(&Species::written_rate));
        const RateTerms& transport = transports.at(graph_[species.value].index);
        if (std::ranges::any_of(graph_.walk({transport.rest.id}),
                                [&](NodeId id) { return graph_[id].op == Op::fraclap; }))
            throw TermError(call, "fraclap() moves a species by jumps, and has no flux through a wall");
        NodeMap done;
        const auto is_atom = [](const Node& node) { return node.operands.empty() || is_operator(node.op); };
        const Formula carried = transport.speed(axis) * Formula{&graph_, species.value};
        flux.id = rewrite(graph_, (flux_of(transports, species, axis) + carried).id, is_atom, at_wall, done);
    }
    const auto count = static_cast<double>(grid.points.at(axis));
    const Formula half_angle = (Formula{&graph_, coordinate} - wall) * none.number(M_PI / 2 / grid.size.at(axis));
    const Formula kernel = (half_angle * none.number(2 * count)).call(Op::sin) /
                           half_angle.call(walls.at(1 - side).is_fixed() ? Op::tan : Op::sin);
    return (none.number((side == 0 ? -1 : 1) / grid.size.at(axis)) * (flux * kernel)).call(Op::integral).id;
}

void DerivativeResolver::note_reading(NodeId id, std::string_view reading, Species& species) const {
    constexpr std::size_t most_noted = 24;
    if (species.readings.size() >= most_noted) return;
    const std::string note = fmt::format("{} is {}", problem_.print(id), reading);
    if (std::ranges::count(species.readings, note) == 0) species.readings.push_back(note);
}

void DerivativeResolver::note_plain_readings(NodeId formula, Species& species) const {
    for (const NodeId id : graph_.walk({formula}, &Node::has_derivative)) {
        if (meets_walls(graph_[id], problem_.grid)) note_reading(id, "a plain derivative", species);
    }
}

}  // namespace dapple
