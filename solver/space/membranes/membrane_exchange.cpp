#include "solver/space/membranes/membrane_exchange.hpp"

#include <algorithm>
#include "solver/formula/elimination.hpp"
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/local/wall_guess.hpp"
#include "solver/model/membranes/side_links.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/transposition.hpp"
#include "solver/space/membranes/surface_operators.hpp"

namespace dapple {
namespace {

using VertexQuantity = MembraneField::Quantity;

/// A formula of a program, as the cell so far away has it, but written out in this cell's own neighbours.
Formula shifted(Formula formula, const Offset& offset) {
    Graph& graph = *formula.graph;
    const auto moved = [&](NodeId id) {
        const Node node = graph[id];
        if (!node.is_field) return id;
        NeighbourCode code = node.op == Op::neighbour ? NeighbourCode::unpack(node.index) : NeighbourCode{};
        for (std::size_t axis = 0; axis < 3; ++axis) code.offset.at(axis) += offset.at(axis);
        return graph.apply(Op::neighbour, {node.op == Op::neighbour ? node.operands[0] : id}, code.pack());
    };
    const auto is_atom = [](const Node& node) { return !node.is_field || describe(node.op).apply == nullptr; };
    NodeMap done;
    return {&graph, rewrite(graph, formula.id, is_atom, moved, done)};
}

Formula finite_or_zero(Formula value) {
    return choose(value.call(Op::abs).call(Op::less, value.number(INFINITY)), value, value.number(0));
}

}  // namespace

MembraneExchange::MembraneExchange(const Problem& problem, Graph& graph, const LocationFields& fields,
                                   Membrane membrane, std::function<FiniteVolumes&(std::size_t)> volumes,
                                   bool is_narrow)
    : problem_(problem),
      graph_(graph),
      fields_(fields),
      membrane_(std::move(membrane)),
      volumes_(std::move(volumes)),
      is_narrow_(is_narrow),
      none_(zero(graph)) {
    if (!membrane_.read.empty()) transports_ = transports_of(problem, graph, problem.formulas(&Species::written_rate));
}

Formula MembraneExchange::stored(VertexQuantity quantity, std::size_t part, std::size_t region) const {
    const std::size_t field = fields_.number_of({quantity, membrane_.wall, part, region});
    return {&graph_, graph_.leaf(Op::input, static_cast<std::uint32_t>(field))};
}

Formula MembraneExchange::is_on(const std::vector<Interface>& pieces) const {
    if (pieces.size() == problem_.locations.regions.size()) return none_.number(1);
    Formula sum = none_;
    for (const Interface& piece : pieces) {
        const auto label = static_cast<double>(membrane_.wall == 0 ? piece.inner : piece.outer);
        sum = sum + stored(VertexQuantity::beyond).call(Op::equal, none_.number(label));
    }
    return sum;
}

Formula MembraneExchange::outward_normal(std::size_t region, std::size_t axis) const {
    const Formula normal = stored(VertexQuantity::normal, axis);
    return lies_within(region, membrane_.wall) ? normal : -normal;
}

Formula MembraneExchange::over_corners(NodeId formula, std::size_t region, const Offset& offset) {
    if (!graph_[formula].is_field) return {&graph_, formula};
    const auto bits_from = [&](std::size_t corner) {
        return (touches(region) * none_.number(std::ldexp(1.0, -static_cast<int>(corner)))).call(Op::floor);
    };
    Formula sum = none_, count = none_;
    for (std::size_t corner = 0; corner < std::size_t{1} << problem_.grid.dimensions; ++corner) {
        const Formula is_read = bits_from(corner) - none_.number(2) * bits_from(corner + 1);
        const auto [x, y, z] = corner_offset(corner);
        const Offset cell{x + offset[0], y + offset[1], z + offset[2]};
        sum = sum + choose(is_read, volumes_(region).in_cell(formula, cell), none_), count = count + is_read;
    }
    return sum / count.call(Op::max, none_.number(1));
}

Formula MembraneExchange::at_probe(const Species& species) {
    const std::size_t region = species.location.region;
    const Formula mean = over_corners(species.value, region);
    Formula sum = mean;
    for (std::size_t axis = 0; axis < problem_.grid.dimensions && !is_narrow_; ++axis) {
        const Formula shift = stored(VertexQuantity::shift, axis, region);
        const auto further = [&](int side) {
            return over_corners(species.value, region, Face{{}, axis, side}.other());
        };
        sum = sum + shift.call(Op::abs) * (choose(shift.call(Op::less, none_), further(-1), further(1)) - mean);
    }
    return sum;
}

// Under a fourth derivative a species has no slope at its wall, and neither has one that does not diffuse.
void MembraneExchange::find_flux(const Species& species, Member& own) {
    const std::size_t region = species.location.region, dimensions = problem_.grid.dimensions;
    own.conductivity = own.drift = none_;
    std::vector<Formulas> tensor(dimensions);
    Formula drift = none_;
    bool is_isotropic = true;
    for (std::size_t row = 0; row < dimensions; ++row) {
        const Formula flux = flux_of(transports_, species, row, true);
        if (derivative_order(graph_, flux.id, species.value) > 1) return;
        Formula others = none_;
        for (const auto& [coefficient, atom] :
             summands(graph_, flux.id, &Node::has_derivative, std::not_fn(&Node::has_derivative))) {
            if (derivative_order(graph_, atom, species.value) < 1)
                others = others + coefficient * Formula{&graph_, atom};
        }
        drift = drift + outward_normal(region, row) * over_corners(others.id, region);
        for (std::size_t column = 0; column < dimensions; ++column) {
            std::array<double, 3> direction{};
            direction.at(column) = 1;
            tensor[row].push_back(wave_coefficient(graph_, flux.id, species.value, 1, direction));
            is_isotropic = is_isotropic && tensor[row][column].id == (row == column ? tensor[0][0] : none_).id;
        }
    }
    own.drift = drift;
    if (is_isotropic) {
        own.conductivity = tensor[0][0];
        return;
    }
    // A tensor also turns the slope along the wall into a flux across it.
    Formulas normal, slopes;
    Formula across = none_;
    for (std::uint32_t axis = 0; axis < dimensions; ++axis) {
        normal.push_back(outward_normal(region, axis));
        slopes.push_back(over_corners(graph_.apply(Op::derivative, {species.value}, axis), region));
        across = across + normal[axis] * slopes[axis];
    }
    for (std::size_t entry = 0; entry < dimensions * dimensions; ++entry) {
        const std::size_t row = entry / dimensions, column = entry % dimensions;
        const Formula part = normal[row] * over_corners(tensor[row][column].id, region);
        own.drift = own.drift + part * (slopes[column] - normal[column] * across);
        own.conductivity = own.conductivity + normal[column] * part;
    }
    own.conductivity.id = graph_.apply(Op::neighbour, {own.conductivity.id}, NeighbourCode{}.pack());
}

MembraneExchange::Member& MembraneExchange::member(const Species& species) {
    if (const auto known = members_.find(species.value); known != members_.end()) return known->second;
    Member own{at_probe(species), none_, none_, none_};
    for (const MembraneCondition& given : species.membranes) {
        const Formula acts = is_on(interfaces_of(problem_, given, membrane_.wall));
        if (acts.is(0)) continue;
        if (!given.condition.is_fixed()) {
            own.laws.emplace_back(acts, given.condition.value);
            continue;
        }
        own.held = choose(acts, there(given.condition.value), own.held);
        own.is_held = own.is_held + acts;
    }
    find_flux(species, own);
    return members_.emplace(species.value, std::move(own)).first->second;
}

Formula MembraneExchange::there(NodeId formula) {
    const auto value = [&](NodeId id) {
        const Node node = graph_[id];
        if (node.op != Op::species || problem_.species[node.index].location.is_surface)
            return leaf_on_wall(fields_, {&graph_, id}, membrane_.wall).id;
        const Member& own = member(problem_.species[node.index]);
        return choose(own.is_held, own.held, own.probe + own.rise).id;
    };
    const auto is_atom = [](const Node& node) {
        return !node.is_field || node.operands.empty() || node.op == Op::average;
    };
    NodeMap done;
    return {&graph_, rewrite(graph_, formula, is_atom, value, done)};
}

// It takes the species midway between probe and wall, so that a front can enter where its diffusion vanishes.
Formula MembraneExchange::conductivity(const Species& species) {
    const auto is_atom = [](const Node& node) {
        return (node.uses & uses_species) == 0 || !node.is_field || describe(node.op).apply == nullptr;
    };
    const auto value = [&](NodeId id) {
        if (graph_[id].op == Op::neighbour) return id;
        if (id != species.value) return over_corners(id, species.location.region).id;
        return (none_.number(0.5) * (member(species).probe + there(id))).id;
    };
    NodeMap done;
    return {&graph_, rewrite(graph_, member(species).conductivity.id, is_atom, value, done)};
}

Formula MembraneExchange::sum_of_laws(const Species& species, const Species* by) {
    Formula sum = none_;
    for (const auto& [acts, law] : member(species).laws) {
        const NodeId formula = by != nullptr ? slope_by(graph_, law, by->value).id : law;
        // The slope of a root is infinite at 0.
        const bool may_be_infinite = by != nullptr && (graph_[formula].uses & uses_species) != 0;
        sum = sum + choose(acts, may_be_infinite ? finite_or_zero(there(formula)) : there(formula), none_);
    }
    return sum;
}

std::vector<Formula> MembraneExchange::newton_changes(const std::vector<const Species*>& unknowns) {
    std::vector<std::vector<Formula>> rows;
    for (const Species* species : unknowns) {
        const Member& own = member(*species);
        const Formula depth = choose(own.is_held, none_, stored(VertexQuantity::depth, 0, species->location.region));
        const Formula carrier = conductivity(*species);
        std::vector<Formula>& row = rows.emplace_back();
        for (const Species* other : unknowns) {
            const Formula response = -depth * choose(member(*other).is_held, none_, sum_of_laws(*species, other));
            // A wall that feeds on itself faster than the cell can resolve would have a pivot near 0.
            row.push_back(other == species ? (carrier + response).call(Op::max, none_.number(0.25) * carrier)
                                           : response);
        }
        row.push_back(depth * (sum_of_laws(*species) - own.drift) - carrier * own.rise);
    }
    return solve_by_elimination(rows);
}

// A species that may be negative gets past 0 in the later rounds.
void MembraneExchange::iterate(const std::vector<const Species*>& unknowns) {
    constexpr int rounds = 8;
    Formulas earlier;
    for (const Species* species : unknowns) earlier.push_back(member(*species).probe);
    for (int round = 0; round < rounds; ++round) {
        const std::vector<Formula> changes = newton_changes(unknowns);
        for (std::size_t i = 0; i < unknowns.size(); ++i) {
            Member& own = member(*unknowns[i]);
            const Formula present = own.probe + own.rise;
            const bool may_cross_zero = 2 * round >= rounds && !unknowns[i]->is_nonnegative;
            own.rise = own.rise + safeguarded_change(changes[i], present, earlier[i], may_cross_zero);
            earlier[i] = present;
        }
    }
}

void MembraneExchange::solve_with(const Species& first) {
    if (solved_.contains(first.value)) return;
    const auto reads = [&](const Species& reader, const Species& other) {
        return std::ranges::any_of(member(reader).laws,
                                   [&](const auto& law) { return contains(graph_, law.second, other.value); });
    };
    std::vector<const Species*> linked{&first};
    solved_.insert(first.value);
    for (std::size_t next = 0; next < linked.size(); ++next) {
        for (const Species& other : problem_.own_species()) {
            if (!other.location.is_surface && membrane_.read.contains(other.location.region) &&
                (reads(*linked[next], other) || reads(other, *linked[next])) && solved_.insert(other.value).second)
                linked.push_back(&other);
        }
    }
    // In the model's order, or the rounding would depend on which is asked for first.
    std::ranges::sort(linked);
    std::erase_if(linked, [&](const Species* species) {
        const Member& own = member(*species);
        return own.conductivity.is(0) || (own.laws.empty() && own.drift.is(0));
    });
    const auto holds_unknown = [&](Formula formula) {
        return std::ranges::any_of(linked,
                                   [&](const Species* own) { return contains(graph_, formula.id, own->value); });
    };
    bool is_linear = true;
    for (const Species* species : linked) {
        const Formula carrier = member(*species).conductivity;
        is_linear = is_linear && (graph_[carrier.id].op == Op::neighbour || !holds_unknown(carrier));
        for (const auto& law : member(*species).laws) {
            for (const Species* other : linked)
                is_linear = is_linear && !holds_unknown(slope_by(graph_, law.second, other->value));
        }
    }
    if (!is_linear) return iterate(linked);
    const std::vector<Formula> rises = newton_changes(linked);
    for (std::size_t i = 0; i < linked.size(); ++i) member(*linked[i]).rise = rises[i];
}

Formula MembraneExchange::at_wall(const Species& species) {
    solve_with(species);
    return there(species.value);
}

Formula MembraneExchange::influx(const Species& species, std::optional<std::size_t> within) {
    if (!membrane_.fed.contains(species.location.region)) return none_;
    solve_with(species);
    const Member& own = member(species);
    const Formula depth = stored(VertexQuantity::depth, 0, species.location.region);
    const Formula all =
        choose(own.is_held, conductivity(species) * (own.held - own.probe) / depth + own.drift, sum_of_laws(species));
    if (!within) return all;
    std::vector<Interface> pieces = pieces_of_wall(problem_, membrane_.wall);
    std::erase_if(pieces, [&](const Interface& piece) { return !piece.touches({*within, true}); });
    return choose(is_on(pieces), choose(depth, all, none_), none_);
}

Formula MembraneExchange::from_vertices(std::size_t region, const std::function<Formula(const Offset&)>& value) const {
    Formula sum = none_;
    for (std::size_t corner = 0; corner < std::size_t{1} << problem_.grid.dimensions; ++corner) {
        const auto [x, y, z] = corner_offset(corner);
        const Formula share = stored(VertexQuantity::share, corner, region);
        sum = sum + choose(share, share * value({-x, -y, -z}), none_);
    }
    return sum;
}

Formula MembraneExchange::gain(const Species& species) {
    const Formula flux = influx(species);
    if (flux.is(0)) return flux;
    return from_vertices(species.location.region, [&](const Offset& vertex) {
        return at_vertex_beside(flux, stored(VertexQuantity::area), vertex);
    });
}

// The species of its own side count as those of the cell itself.
Formula MembraneExchange::linear_gain(const Species& species) {
    const Formula flux = influx(species);
    Formula sum = none_;
    for (const Species& other : problem_.own_species()) {
        const Formula leaf{&graph_, other.value};
        if (flux.is(0) || (!other.location.is_surface && !members_.contains(other.value))) continue;
        const Formula source = other.location.is_surface ? leaf : member(other).probe;
        const Formula slope = tangent({flux}, {source}, {none_.number(1)})[0];
        if (slope.is(0)) continue;
        sum = sum + from_vertices(species.location.region, [&](const Offset& vertex) {
                  return at_vertex_beside(slope, stored(VertexQuantity::area), vertex) *
                         (other.location == species.location ? leaf : shifted(source, vertex));
              });
    }
    return sum;
}

}  // namespace dapple
