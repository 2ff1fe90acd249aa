#include "solver/plan/passes/stored_coefficients.hpp"

#include <algorithm>
#include "solver/model/local/cells.hpp"
#include "solver/plan/passes/program_builder.hpp"
#include "solver/plan/passes/stencil_weights.hpp"
#include "solver/plan/passes/stencils.hpp"

namespace dapple {
namespace {

// In instructions. A field's bytes take as long as this many, on a GPU and in a CPU's vectors alike. Beside transforms
// it costs more, since it may have to go from device to device with the state.
constexpr std::size_t field_cost = 40, least_stored_cost = 48, least_cost_beside_transforms = 100;
constexpr std::size_t most_coefficient_fields = 48;

std::size_t cost_of_operation(const Graph& graph, const Node& node) {
    constexpr std::size_t quotient = 8, function = 32, load = 2;
    switch (node.op) {
        case Op::neighbour:
        case Op::input:
        case Op::species: return load;
        case Op::divide:
        case Op::sqrt:
        case Op::mod: return quotient;
        case Op::hypot: return 3 * quotient;
        case Op::pow: {
            const Node& exponent = graph[node.operands[1]];
            return exponent.op == Op::number && exponent.value == std::floor(exponent.value) ? 2 : 2 * function;
        }
        case Op::abs:
        case Op::sign:
        case Op::floor:
        case Op::min:
        case Op::max:
        case Op::choose:
        case Op::heaviside: return 1;
        default: return node.op >= Op::sin ? function : 1;
    }
}

bool is_cell_operation(const Node& node) { return node.is_field && describe(node.op).apply != nullptr; }

/// One way to store the coefficients of some formulas. Its fields are declared only if it is taken.
class CoefficientChoice {
public:
    CoefficientChoice(Planning& planning, FixedFormulas& fixed)
        : planning_(&planning), fixed_(&fixed), stored_(planning.coefficients), declared_(stored_.size()) {}

    NodeId lower(NodeId formula) {
        const auto is_whole = [&](const Node& node) { return !node.is_field || (*fixed_)(graph().id_of(node)); };
        return rewrite(
            graph(), formula, is_whole, [&](NodeId id) { return graph()[id].is_field ? lower_fixed(id) : id; },
            lowered_);
    }

    /// Of one cell. The geometry does not count, since few cells read it.
    [[nodiscard]] std::size_t cost(NodeId formula) const {
        const GeometryFields geometry(planning_->problem);
        std::size_t sum = 0;
        for (const NodeId id : graph().walk({formula}, &Node::is_field)) {
            const Node& node = graph()[id];
            if (node.is_field) sum += cost_of_operation(graph(), node);
            if (node.op == Op::input && (node.index < geometry.first || node.index >= geometry.first + geometry.count))
                sum += field_cost;
        }
        return sum;
    }

    void take() {
        for (; declared_ < stored_.size(); ++declared_) planning_->declare_field();
        planning_->coefficients = stored_;
    }

private:
    [[nodiscard]] Graph& graph() const { return planning_->plan.graph; }

    /// Whether reading it is cheaper than computing it, with `is_read` true of the parts that would be read.
    [[nodiscard]] bool is_costly(NodeId formula, const Graph::Filter& is_read = {}) const {
        const auto is_computed = [&](const Node& node) {
            return is_cell_operation(node) && !(is_read && is_read(node));
        };
        std::size_t sum = 0;
        for (const NodeId id : graph().walk({formula}, is_computed)) {
            if (graph()[id].is_field) sum += is_computed(graph()[id]) ? cost_of_operation(graph(), graph()[id]) : 2;
        }
        return sum > (planning_->plan.decomposition.is_by_rows ? least_stored_cost : least_cost_beside_transforms);
    }

    /// None if there is no room.
    std::optional<NodeId> field_for(NodeId formula) {
        const auto found = std::ranges::find(stored_, formula, &StoredCoefficient::formula);
        if (found != stored_.end()) return found->leaf;
        if (stored_.size() == most_coefficient_fields) return std::nullopt;
        const auto slot = static_cast<std::uint32_t>(planning_->plan.stored_fields + stored_.size() - declared_);
        return stored_.emplace_back(StoredCoefficient{formula, graph().leaf(Op::input, slot)}).leaf;
    }

    /// One field serves a formula in whichever cell it is taken.
    NodeId lower_in_one_cell(NodeId formula) {
        if (!is_costly(formula)) return formula;
        NodeMap done;
        const NodeId here = rewrite(
            graph(), formula, [](const Node& node) { return node.op == Op::neighbour; },
            [&](NodeId id) { return graph()[id].operands[0]; }, done);
        const std::optional<NodeId> leaf = field_for(here);
        const Offset cell = fixed_->only_cell(formula).value();
        return !leaf              ? formula
               : cell == Offset{} ? *leaf
                                  : graph().apply(Op::neighbour, {*leaf}, NeighbourCode{cell}.pack());
    }

    NodeId lower_fixed(NodeId formula) {
        if (fixed_->only_cell(formula)) return lower_in_one_cell(formula);
        const auto is_part = [&](const Node& node) {
            return !is_cell_operation(node) || fixed_->only_cell(graph().id_of(node));
        };
        const auto is_read = [&](const Node& node) { return is_part(node) && is_costly(graph().id_of(node)); };
        if (const auto leaf = is_costly(formula, is_read) ? field_for(formula) : std::nullopt) return *leaf;
        NodeMap done;
        return rewrite(
            graph(), formula, is_part,
            [&](NodeId id) { return is_cell_operation(graph()[id]) ? lower_in_one_cell(id) : id; }, done);
    }

    Planning* planning_;
    FixedFormulas* fixed_;
    std::vector<StoredCoefficient> stored_;
    std::size_t declared_;
    NodeMap lowered_;
};

/// A stencil has a formula for regular cells, and one for all. In a shape the second decides, since most warps meet a
/// cut cell.
Formula lower_stencil(Planning& planning, FixedFormulas& fixed, CoefficientChoice& choice, Formula stencil) {
    Graph& graph = *stencil.graph;
    const Node top = graph[stencil.id];
    const bool has_regular = top.op == Op::choose && graph[top.operands[0]].op == Op::regular;
    const NodeId regular = has_regular ? top.operands[1] : stencil.id,
                 anywhere = has_regular ? top.operands[2] : stencil.id;
    const auto joined = [&](NodeId in_regular, NodeId in_any) {
        return has_regular ? choose({&graph, top.operands[0]}, {&graph, in_regular}, {&graph, in_any})
                           : Formula{&graph, in_any};
    };
    if (has_regular)
        planning.plan.geometry_reach = std::max(planning.plan.geometry_reach,
                                                reach_of_geometry(graph, {anywhere}, GeometryFields(planning.problem)));
    CoefficientChoice by_weights = choice;
    const NodeId plain_regular = choice.lower(regular), plain = choice.lower(anywhere);
    const std::size_t regular_cost = choice.cost(plain_regular),
                      plain_cost = planning.problem.shape ? choice.cost(plain) : regular_cost;
    constexpr std::size_t least_weighted_cost = 4 * field_cost;
    if (plain_cost < least_weighted_cost) return joined(plain_regular, plain);

    const NodeId weighted = by_weights.lower(as_weighted_sums(graph, fixed, anywhere));
    const std::size_t weighted_cost = by_weights.cost(weighted);
    if (5 * weighted_cost >= 4 * plain_cost) return joined(plain_regular, plain);
    choice = std::move(by_weights);
    return joined(weighted_cost < 2 * regular_cost ? weighted : choice.lower(regular), weighted);
}

bool has_varying_coefficients(const Problem& problem) {
    return std::ranges::any_of(problem.species, [&](const Species& own) {
        const auto varies = [&](NodeId id) { return (problem.graph[id].uses & (uses_position | uses_input)) != 0; };
        return varies(own.remainder) || std::ranges::any_of(own.walls(), [&](const BoundaryCondition& wall) {
                   return wall.has_value() && varies(wall.value);
               });
    });
}

}  // namespace

Formulas with_stored_coefficients(Planning& planning, Formulas formulas) {
    // The costs above know one geometry, and a model with locations has several.
    if (!has_varying_coefficients(planning.problem) || planning.problem.has_locations()) return formulas;
    Graph& graph = planning.plan.graph;
    FixedFormulas fixed(graph, planning.plan.given_fields);
    CoefficientChoice choice(planning, fixed);
    NodeMap done;
    for (Formula& formula : formulas) {
        formula.id = move_neighbours_to_leaves(graph, formula.id, done);
        formula = reach_of(graph, {formula.id}) == Index3{} ? Formula{&graph, choice.lower(formula.id)}
                                                            : lower_stencil(planning, fixed, choice, formula);
    }
    choice.take();
    return formulas;
}

std::vector<NodeId> with_stored_coefficients(Planning& planning, const std::vector<NodeId>& formulas) {
    Formulas own;
    for (const NodeId id : formulas) own.push_back(planning.formula(id));
    return with_stored_coefficients(planning, own).ids();
}

std::vector<NodeId> without_stored_coefficients(Planning& planning, std::vector<NodeId> formulas) {
    const auto written = [&](NodeId leaf) {
        const auto found = std::ranges::find(planning.coefficients, leaf, &StoredCoefficient::leaf);
        return found == planning.coefficients.end() ? leaf : found->formula;
    };
    NodeMap done;
    for (NodeId& formula : formulas)
        formula = rewrite(
            planning.plan.graph, formula, [](const Node& node) { return node.op == Op::input; }, written, done);
    return formulas;
}

// Those of one cell have a pass of their own, which sets the cells outside a shape too: a stencil may read them there.
void plan_stored_coefficients(Planning& planning) {
    if (planning.coefficients.empty()) return;
    ProgramBuilder program(planning);
    const Graph& graph = planning.plan.graph;
    for (const bool are_stencils : {false, true}) {
        for (const auto& [formula, leaf] : planning.coefficients) {
            if ((reach_of(graph, {formula}) != Index3{}) == are_stencils)
                program.set(planning.formula(leaf), planning.formula(formula));
        }
        program.then();
    }
    planning.plan.coefficients = program.plan();
}

}  // namespace dapple
