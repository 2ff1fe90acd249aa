#include "solver/plan/passes/graph_builder.hpp"

#include <algorithm>

#include "solver/plan/passes/mode_tables.hpp"

namespace dapple {
namespace {

struct Term {
    Formula factor, field;
};

/// Terms that end in the same series are added before it. Nodes below `known` are needed anyway, and stay whole.
Formula sum_sharing_transforms(Graph& graph, const std::vector<Term>& terms, std::size_t known) {
    std::map<std::uint32_t, std::vector<Term>> by_series;
    Formula sum = zero(graph);
    for (const Term& term : terms) {
        const Node& node = graph[term.field.id];
        if (node.op == Op::forward && term.field.id >= known) {
            by_series[node.index].push_back({term.factor, {&graph, node.operands[0]}});
        } else {
            sum = sum + term.factor * term.field;
        }
    }
    for (const auto& [series, operands] : by_series) {
        const Formula operand = sum_sharing_transforms(graph, operands, known);
        if (!operand.is(0)) sum = sum + Formula{&graph, graph.apply(Op::forward, {operand.id}, series)};
    }
    return sum;
}

}  // namespace

GraphBuilder::Stage GraphBuilder::state(std::optional<std::uint32_t> timed_row) {
    Stage stage{{}, std::vector<std::optional<Formula>>(planning_.problem.species.size()), timed_row};
    for (const Species& species : planning_.problem.species) stage.points.push_back(planning_.formula(species.value));
    return stage;
}

Formula GraphBuilder::evaluate(Stage& stage, NodeId formula, const Bases& bases) {
    if (bases != at_points) {
        if (const auto known = stage.in_modes.find({formula, bases}); known != stage.in_modes.end())
            return known->second;
        return stage.in_modes.emplace(std::pair(formula, bases), evaluate_sum(stage, formula, bases)).first->second;
    }
    const auto is_atom = [](const Node& node) {
        return !node.is_field || node.op == Op::species || is_operator(node.op);
    };
    const auto replace = [&](NodeId id) {
        const Node& node = graph_[id];
        if (node.op == Op::species) return stage.points[node.index].id;
        if (node.is_field) return evaluate_operator(stage, id, at_points).id;
        return node.is_constant() || !stage.timed_row ? id : graph_.apply(Op::staged, {id}, *stage.timed_row);
    };
    return planning_.formula(rewrite(graph_, formula, is_atom, replace, stage.at_points));
}

/// Operators go straight to the modes, and all pointwise terms share one transform.
Formula GraphBuilder::evaluate_sum(Stage& stage, NodeId formula, const Bases& bases) {
    if (const Node& node = graph_[formula]; node.op == Op::species && stage.modes[node.index]) {
        return convert(*stage.modes[node.index], planning_.problem.species[node.index].bases(), bases);
    }
    const std::size_t known = graph_.size();
    Formula pointwise = zero(graph_);
    std::vector<Term> terms;
    for (const auto& [coefficient, atom] :
         summands(graph_, formula, &Node::has_derivative, [](const Node& node) { return !node.is_field; })) {
        const Formula factor = evaluate(stage, coefficient.id, at_points);
        if (is_operator(graph_[atom].op)) {
            terms.push_back({factor, evaluate_operator(stage, atom, bases)});
        } else {
            pointwise = pointwise + factor * evaluate(stage, atom, at_points);
        }
    }
    terms.push_back({planning_.formula(graph_.number(1)), convert(pointwise, at_points, bases)});
    return sum_sharing_transforms(graph_, terms, known);
}

Formula GraphBuilder::evaluate_operator(Stage& stage, NodeId id, const Bases& bases) {
    if (const Node node = graph_[id]; node.op != Op::derivative) {
        const Bases own = OperatorCode::unpack(node.index).bases;
        const Multiplier multiplier = node.op == Op::lap ? Multiplier{{}, 1, {}} : Multiplier{{}, 0, {id}};
        return convert(multiply(multiplier, own, evaluate(stage, node.argument(), own)), own, bases);
    }
    Derivatives derivatives;
    for (; graph_[id].op == Op::derivative; id = graph_[id].argument()) {
        const OperatorCode code = OperatorCode::unpack(graph_[id].index);
        derivatives.at(code.axis).insert(derivatives.at(code.axis).begin(), code.basis());
    }
    if (const Node& node = graph_[id]; node.op == Op::species && stage.modes[node.index]) {
        return convert(*stage.modes[node.index], planning_.problem.species[node.index].bases(), bases, derivatives);
    }
    return convert(evaluate(stage, id, at_points), at_points, bases, derivatives);
}

// Series are taken along x, z and y and summed in reverse, so the end of one stage and the start of the next share a
// pass, and so do the sums and series around the pointwise terms.
Formula GraphBuilder::convert(Formula field, const Bases& from, const Bases& to, const Derivatives& derivatives) {
    std::array<std::size_t, 3> axes{0, 2, 1};
    if (from != at_points) std::reverse(axes.begin(), axes.end());
    for (const std::size_t axis : axes) {
        if (axis >= planning_.problem.grid.dimensions || field.is(0)) continue;
        field = convert_axis(field, axis, from.at(axis), to.at(axis), derivatives.at(axis));
    }
    return field;
}

Formula GraphBuilder::convert_axis(Formula field, std::size_t axis, Basis from, Basis to,
                                   const std::vector<Basis>& derivatives) {
    // The field is held in `from`; its derivative of `order`, in the series `basis`, is still to be taken.
    Basis basis = from;
    std::size_t order = 0;
    const auto transform = [&](Op op, Basis own, std::size_t derivative) {
        field.id = graph_.apply(op, {field.id}, OperatorCode::along(axis, own, derivative).pack());
    };
    const auto sum_at_points = [&] {
        if (basis == Basis::points) return;
        if (from == Basis::points) transform(Op::forward, basis, 0);
        transform(Op::inverse, basis, order);
        from = Basis::points;
    };
    const auto expand_in = [&](Basis wanted) {
        if (basis != Basis::points && derived(basis, order) == wanted) return;
        sum_at_points();
        basis = wanted;
        order = 0;
    };
    for (const Basis next : derivatives) {
        expand_in(next);
        ++order;
    }
    if (to == Basis::points) {
        sum_at_points();
        return field;
    }
    expand_in(to);
    if (from == Basis::points) {
        transform(Op::forward, basis, order);
    } else if (order % 2 != 0) {
        transform(Op::inverse, basis, order);
        transform(Op::forward, to, 0);
    } else if (order > 0) {
        Multiplier multiplier;
        multiplier.orders.at(axis) = order;
        Bases bases = even_bases(planning_.problem.grid);
        bases.at(axis) = basis;
        field = multiply(multiplier, bases, field);
    }
    return field;
}

const ModeTables& GraphBuilder::tables_of(const Multiplier& multiplier, const Bases& bases) {
    const auto [entry, is_new] = tables_.try_emplace({multiplier, bases});
    if (is_new)
        entry->second =
            add_mode_tables(planning_, {bases, odd_parts(graph_, planning_.problem.grid, multiplier), multiplier});
    return planning_.plan.mode_tables[entry->second];
}

Formula GraphBuilder::multiply(const Multiplier& multiplier, const Bases& bases, Formula coefficients) {
    return multiply_modes(tables_of(multiplier, bases), 0, coefficients);
}

}  // namespace dapple
