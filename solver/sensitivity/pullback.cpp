#include "solver/sensitivity/pullback.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>
#include "solver/model/histories.hpp"
#include "solver/model/local/geometry_fields.hpp"
#include "solver/model/membranes/membrane_fields.hpp"
#include "solver/plan/passes/mode_tables.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/transposition.hpp"

namespace dapple {
namespace {

/// The series in which a value is expanded. A table suits others than its own, if they have its wavenumbers.
struct ExpandedIn {
    Bases bases = at_points;
    int certainty = 0;
};

/// The sum over the points of the square of each mode's wave. The first mode lies at the first point.
Formula norm_of_waves(Planning& planning, const Bases& bases) {
    const Grid& grid = planning.problem.grid;
    Formula norm = zero(planning.plan.graph).number(1);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const Basis basis = bases.at(axis);
        if (basis == Basis::points) continue;
        const Formula whole = norm.number(static_cast<double>(grid.points.at(axis))), half = norm.number(0.5) * whole;
        const Formula is_first =
            planning.formula(planning.plan.graph.leaf(Op::coordinate, static_cast<std::uint32_t>(axis)))
                .call(Op::less, norm.number(grid.first_point(axis) + grid.spacing(axis) / 2));
        norm = norm * (basis == Basis::periodic   ? whole
                       : has_quarter_waves(basis) ? half
                                                  : choose(is_first, whole, half));
    }
    return norm;
}

void refuse_inputs_on_walls(const Problem& problem, const Formulas& formulas, const std::vector<std::size_t>& inputs) {
    if (!problem.has_locations() || inputs.empty()) return;
    const Graph& graph = *formulas.at(0).graph;
    const LocationFields fields(problem);
    for (const NodeId id : graph.walk(formulas.ids())) {
        const Node& node = graph[id];
        if (node.op != Op::input || node.index < fields.first_of_membranes || node.index >= fields.end) continue;
        const MembraneField& field = fields[node.index];
        if (field.quantity == MembraneField::Quantity::input && std::ranges::count(inputs, field.part) > 0)
            throw InputError(fmt::format("there is no gradient by inputs.{}: the host interpolates it to a membrane",
                                         problem.inputs[field.part].name));
    }
}

}  // namespace

Formulas with_times_of_launch(Planning& planning, Formulas formulas) {
    Graph& graph = planning.plan.graph;
    const Formula time = planning.formula(graph.leaf(Op::time)),
                  last = planning.formula(graph.leaf(Op::time, elapsed_time));
    const auto later = [&](NodeId id) {
        const Node node = graph[id];
        const double share = node.index / (4.0 * static_cast<double>(planning.problem.numerics.substeps));
        const Formula then = (time + time.number(share) * planning.formula(planning.plan.dt)).call(Op::min, last);
        return substitute({planning.formula(node.operands[0])}, {time}, {then})[0].id;
    };
    NodeMap done;
    for (Formula& formula : formulas)
        formula.id = rewrite(
            graph, formula.id, [](const Node& node) { return node.op == Op::staged; }, later, done);
    return formulas;
}

Pullback::Pullback(Planning& planning, Varied varied)
    : planning_(planning),
      graph_(planning.plan.graph),
      varied_(std::move(varied)),
      sums_(planning.declare_field(varied_.parameters.size() + varied_.inputs.size())) {
    for (const std::vector<std::size_t>& moved : varied_.parameters) {
        ParameterDirection& variation = planning.plan.variations.emplace_back();
        for (const std::size_t i : moved) variation.slopes[planning.problem.parameters[i].formula] = graph_.variable();
    }
}

bool Pullback::moves(const std::vector<NodeId>& formulas, std::size_t variation) {
    return std::ranges::any_of(graph_.walk(formulas), [&](NodeId id) {
        return graph_[id].op == Op::parameter && !slope_of_uniform(id, variation).is(0);
    });
}

bool Pullback::moves(const ModeFunctions& functions, std::size_t variation) {
    const auto* block = std::get_if<BlockWeights>(&functions);
    std::vector<NodeId> arguments;
    for (const LinearTerm& term : terms_in(functions)) {
        if (block != nullptr) arguments.push_back(term.coefficient);
        for (const NodeId filter : term.multiplier.filters) {
            const Node& node = graph_[filter];
            if (node.op != Op::average) arguments.push_back(node.operands[node.op == Op::convolve ? 0 : 1]);
        }
    }
    for (const std::size_t s : block != nullptr && block->mixes_noise() ? block->species : std::vector<std::size_t>{})
        arguments.insert(arguments.end(),
                         {planning_.problem.species[s].noise, planning_.problem.species[s].conserved_noise});
    return moves(arguments, variation);
}

Formula Pullback::slope_of_uniform(NodeId id, std::size_t variation) {
    Plan& plan = planning_.plan;
    if (graph_[id].op != Op::parameter) {
        Formulas variables, slopes;
        for (const NodeId part : graph_.walk({id})) {
            if (graph_[part].op != Op::parameter) continue;
            variables.push_back(planning_.formula(part));
            slopes.push_back(slope_of_uniform(part, variation));
        }
        return tangent({planning_.formula(id)}, variables, slopes)[0];
    }
    std::map<NodeId, NodeId>& known = plan.variations[variation].slopes;
    if (known.contains(id)) return planning_.formula(known.at(id));
    bool follows = std::ranges::any_of(plan.uniform_weights, [&](const UniformWeights& weights) {
        return std::ranges::count(weights.variables, id) > 0 && moves(ModeFunctions(weights.block), variation);
    });
    for (const auto& [species, strength] : plan.stabilisers) {
        if (strength != id) continue;
        const Species& own = planning_.problem.species[species];
        follows = moves(std::vector{own.linear, own.stabilised.value().diffusivity}, variation);
    }
    return follows ? planning_.formula(known[id] = graph_.variable()) : zero(graph_);
}

std::size_t Pullback::tables_holding(std::uint32_t index) const {
    std::size_t number = 0;
    for (const auto& all = planning_.plan.mode_tables; index >= all.at(number).first + all[number].count();) ++number;
    return number;
}

Formula Pullback::slope_of_table(std::uint32_t index, std::size_t variation) {
    const std::size_t number = tables_holding(index);
    ModeTables tables = planning_.plan.mode_tables[number];
    if (!moves(tables.functions, variation)) return zero(graph_);
    tables.variation = variation;
    const auto [entry, is_new] = table_slopes_.try_emplace({number, variation});
    if (is_new) entry->second = add_mode_tables(planning_, tables);
    const std::size_t slope = planning_.plan.mode_tables[entry->second].first + (index - tables.first);
    return planning_.formula(graph_.leaf(Op::table, static_cast<std::uint32_t>(slope)));
}

Formula Pullback::slope_of_layer(std::size_t layer, std::size_t variation) {
    const GeometryFields fields(planning_.problem);
    if (layer < fields.first || layer >= fields.first + fields.count || !fields[layer].is_of_layers() ||
        !moves(std::vector{planning_.problem.segment_means[fields[layer].part].formula}, variation))
        return zero(graph_);
    auto known = std::ranges::find_if(
        layer_slopes_, [&](const LayerSlope& own) { return own.variation == variation && own.layer == layer; });
    if (known == layer_slopes_.end())
        known = layer_slopes_.insert(known, {variation, layer, planning_.declare_field()});
    return planning_.values(known->slope)[0];
}

Formula Pullback::slope_of(NodeId id, std::size_t variation) {
    const Node node = graph_[id];
    if (!node.is_field) return (node.uses & uses_parameter) != 0 ? slope_of_uniform(id, variation) : zero(graph_);
    if (node.op == Op::table) return slope_of_table(node.index, variation);
    return node.op == Op::input ? slope_of_layer(node.index, variation) : zero(graph_);
}

Formulas Pullback::nudge(const Formulas& formulas, Nudges& nudges, NodeMap& originals) {
    constexpr std::uint32_t first_free_argument = 8;
    NodeMap done;
    std::map<std::pair<NodeId, Bases>, NodeId> nudged;
    const auto used_in = [&](NodeId id, const Bases& bases) {
        if (graph_[id].is_field && !graph_[id].operands.empty()) return done.at(id);
        const auto [entry, is_new] = nudged.try_emplace({id, bases}, id);
        for (std::size_t v = 0; is_new && v < varied_.parameters.size(); ++v) {
            const Formula slope = slope_of(id, v);
            if (slope.is(0)) continue;
            const NodeId leaf =
                graph_.leaf(Op::argument, first_free_argument + static_cast<std::uint32_t>(nudges.size()));
            const Formula amount = nudges.try_emplace({v, bases}, planning_.formula(leaf)).first->second;
            entry->second = graph_.apply(Op::add, {entry->second, (amount * slope).id});
            originals[entry->second] = id;
        }
        return entry->second;
    };
    std::unordered_map<NodeId, ExpandedIn> expansions;
    for (const NodeId id : graph_.walk(formulas.ids(), &Node::is_field)) {
        Node node = graph_[id];
        ExpandedIn& own = expansions[id];
        if (!node.is_field) continue;
        if (node.op == Op::table) {
            own = {planning_.plan.mode_tables[tables_holding(node.index)].bases, 1};
            std::fill(own.bases.begin() + planning_.problem.grid.dimensions, own.bases.end(), Basis::points);
        }
        for (const NodeId operand : node.operands) {
            if (expansions.at(operand).certainty > own.certainty) own = expansions.at(operand);
        }
        for (NodeId& operand : node.operands) operand = used_in(operand, own.bases);
        done[id] = node.operands.empty()    ? id
                   : node.op == Op::profile ? node.operands[0]
                                            : graph_.apply(node.op, node.operands, node.index);
        if (node.op != Op::forward && node.op != Op::inverse) continue;
        const OperatorCode code = OperatorCode::unpack(node.index);
        own.bases.at(code.axis) = node.op == Op::inverse ? Basis::points : derived(code.basis(), code.order);
        own.certainty = 2;
    }
    Formulas results;
    for (const Formula formula : formulas) results.push_back(planning_.formula(used_in(formula.id, at_points)));
    return results;
}

Formulas Pullback::through(ProgramBuilder& program, const Formulas& formulas, const Formulas& leaves,
                           const Formulas& weights) {
    refuse_inputs_on_walls(planning_.problem, formulas, varied_.inputs);
    const Formula none = zero(graph_);
    Nudges nudges;
    NodeMap originals;
    const Formulas nudged = nudge(formulas, nudges, originals);
    Formulas all = leaves, changed, unchanged;
    for (const std::size_t input : varied_.inputs)
        all.push_back(planning_.formula(graph_.leaf(Op::input, static_cast<std::uint32_t>(input))));
    for (const auto& entry : nudges) {
        all.push_back(entry.second);
        originals[entry.second.id] = none.id;
    }
    for (const auto& [sum, original] : originals) {
        changed.push_back(planning_.formula(sum));
        unchanged.push_back(planning_.formula(original));
    }
    Formulas found = substitute(transposed(planning_.problem.grid, nudged, all, weights), changed, unchanged);
    for (Formula& value : found) value = value.is(0) ? none : inside_shape(planning_, value, none);

    const Formulas sums = planning_.values(sums_);
    auto next = found.begin() + std::ssize(leaves);
    for (std::size_t i = varied_.parameters.size(); i < sums.size(); ++i, ++next) {
        if (!next->is(0)) program.set(sums[i], sums[i] + *next);
    }
    // A kernel may hold modes in another order than points, so it cannot add them to a field that it reads.
    std::size_t used = 0;
    for (const auto& entry : nudges) {
        const auto& [variation, bases] = entry.first;
        const Formula term = *next++;
        if (term.is(0)) continue;
        if (bases == at_points) {
            program.set(sums[variation], sums[variation] + term);
            continue;
        }
        if (used == waiting_.size()) waiting_.push_back(planning_.values(planning_.declare_field())[0]);
        program.set(waiting_[used], term);
        Formula& sum = from_modes_.try_emplace(variation, none).first->second;
        sum = sum + norm_of_waves(planning_, bases) * waiting_[used++];
    }
    found.erase(found.begin() + std::ssize(leaves), found.end());
    return found;
}

ProgramId Pullback::finish(ProgramBuilder& program) {
    const Formulas sums = planning_.values(sums_);
    program.then();
    for (const auto& [variation, term] : std::exchange(from_modes_, {}))
        program.set(sums[variation], sums[variation] + term);
    return program.plan();
}

}  // namespace dapple
