#include "solver/plan/passes/stencil_weights.hpp"

#include <algorithm>
#include <set>

namespace dapple {
namespace {

/// A formula as the sum of fixed coefficients times atoms, in the order in which those first appear.
struct WeightedSum {
    std::vector<Summand> terms{};
    bool reads_beside = false;  ///< Whether it reads a species in another cell.
    bool is_linear = true;      ///< In all that it reads there; else it has no terms.
};

/// `weight(of a, of b)` gives each atom's coefficient.
template <class Weight>
WeightedSum combine_sums(const WeightedSum& a, const WeightedSum& b, Formula none, const Weight& weight) {
    WeightedSum sum{{}, a.reads_beside || b.reads_beside};
    const auto coefficient = [&](const WeightedSum& own, NodeId atom) {
        const auto found = std::ranges::find(own.terms, atom, &Summand::atom);
        return found == own.terms.end() ? none : found->coefficient;
    };
    for (const WeightedSum* own : {&a, &b}) {
        for (const Summand& term : own->terms) {
            if (own == &b && !coefficient(a, term.atom).is(0)) continue;
            const Formula combined = weight(coefficient(a, term.atom), coefficient(b, term.atom));
            if (!combined.is(0)) sum.terms.push_back({combined, term.atom});
        }
    }
    return sum;
}

class LinearParts {
public:
    LinearParts(Graph& graph, FixedFormulas& fixed, NodeId stencil)
        : graph_(graph), fixed_(fixed), none_(zero(graph)), one_(none_.number(1)) {
        const auto is_open = [&](const Node& node) {
            return node.is_field && describe(node.op).apply != nullptr && !fixed(graph.id_of(node));
        };
        for (const NodeId id : graph.walk({stencil}, is_open))
            sums_[id] = is_open(graph[id]) ? of_operation(id) : of_leaf(id);
    }

    [[nodiscard]] bool is_stencil(NodeId id) const {
        const auto found = sums_.find(id);
        return found != sums_.end() && found->second.is_linear && found->second.reads_beside;
    }

    /// A term that holds only in some cells, such as an exchange at the edge, may be no number in the others.
    [[nodiscard]] Formula written_out(NodeId id) const {
        Formula sum = none_;
        for (const auto& [weight, atom] : sums_.at(id).terms) {
            const Formula term = weight * Formula{&graph_, atom};
            const bool is_finite = atom == one_.id || graph_[atom].op == Op::species || differences_.contains(atom);
            sum = sum + (is_finite ? term : choose(weight, term, none_));
        }
        return sum;
    }

private:
    WeightedSum of_leaf(NodeId id) {
        const Node node = graph_[id];
        if (fixed_(id)) return node.is_number(0) ? WeightedSum{} : WeightedSum{{{{&graph_, id}, one_.id}}};
        if (node.op != Op::neighbour) return {{{one_, id}}};
        const Formula own{&graph_, node.operands[0]};
        if (graph_[own.id].op != Op::species) return {{}, true, false};
        const Formula difference = Formula{&graph_, id} - own;
        differences_.insert(difference.id);
        return {{{one_, difference.id}, {one_, own.id}}, true};
    }

    WeightedSum of_operation(NodeId id) {
        const Node node = graph_[id];
        const auto sum_of = [&](std::size_t i) -> const WeightedSum& { return sums_.at(node.operands[i]); };
        const auto operand = [&](std::size_t i) { return Formula{&graph_, node.operands[i]}; };
        const auto any = [&](const auto& holds) {
            return std::ranges::any_of(node.operands, [&](NodeId own) { return holds(sums_.at(own)); });
        };
        if (any([](const WeightedSum& own) { return !own.is_linear; })) return {{}, true, false};
        const bool reads_beside = any([](const WeightedSum& own) { return own.reads_beside; });
        // Within the cell only a multiple of a species is opened, since that may cancel.
        const auto is_multiple = [&](const WeightedSum& own) {
            return std::ranges::all_of(own.terms, [&](const Summand& term) {
                return term.atom == one_.id || graph_[term.atom].op == Op::species;
            });
        };
        constexpr std::size_t most_own_terms = 4;
        if (!reads_beside &&
            any([&](const WeightedSum& own) { return !is_multiple(own) || own.terms.size() > most_own_terms; }))
            return {{{one_, id}}};
        const auto scaled = [&](std::size_t i, const auto& weight) {
            return combine_sums(sum_of(i), {}, none_, [&](Formula own, Formula) { return weight(own); });
        };
        if (node.op == Op::add) return combine_sums(sum_of(0), sum_of(1), none_, std::plus{});
        if (node.op == Op::subtract)
            return combine_sums(sum_of(0), sum_of(1), none_,
                                [&](Formula a, Formula b) { return a.id == b.id ? none_ : a - b; });
        if (node.op == Op::negate) return scaled(0, std::negate{});
        if (node.op == Op::divide && fixed_(node.operands[1]))
            return scaled(0, [&](Formula own) { return own / operand(1); });
        if (node.op == Op::choose && fixed_(node.operands[0]))
            return combine_sums(sum_of(1), sum_of(2), none_,
                                [&](Formula a, Formula b) { return choose(operand(0), a, b); });
        for (std::size_t i = 0; i < 2 && node.op == Op::multiply; ++i) {
            if (fixed_(node.operands[i])) return scaled(1 - i, [&](Formula own) { return operand(i) * own; });
        }
        return reads_beside ? WeightedSum{{}, true, false} : WeightedSum{{{one_, id}}};
    }

    Graph& graph_;
    FixedFormulas& fixed_;
    Formula none_, one_;
    std::unordered_map<NodeId, WeightedSum> sums_;
    std::set<NodeId> differences_;
};

}  // namespace

FixedFormulas::Reading FixedFormulas::of_leaf(const Node& node) const {
    if (node.op == Op::number || node.op == Op::parameter) return {!Graph::is_variable(node)};
    const bool is_beside = node.op == Op::neighbour;
    const NeighbourCode code = is_beside ? NeighbourCode::unpack(node.index) : NeighbourCode{};
    const Node& leaf = is_beside ? graph_[node.operands[0]] : node;
    Reading reading{leaf.op == Op::coordinate || (leaf.op == Op::input && leaf.index < given_fields_), !code.goes_on};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (leaf.op != Op::coordinate || leaf.index == axis) reading.cell.at(axis) = code.offset.at(axis);
    }
    return reading;
}

const FixedFormulas::Reading& FixedFormulas::find(NodeId formula) {
    if (const auto found = readings_.find(formula); found != readings_.end()) return found->second;
    const auto is_operation = [](const Node& node) { return describe(node.op).apply != nullptr; };
    const auto is_new = [&](const Node& node) { return is_operation(node) && !readings_.contains(graph_.id_of(node)); };
    for (const NodeId id : graph_.walk({formula}, is_new)) {
        const Node& node = graph_[id];
        if (readings_.contains(id)) continue;
        Reading own = is_operation(node) ? Reading{} : of_leaf(node);
        for (std::size_t i = 0; is_operation(node) && i < node.operands.size(); ++i) {
            const Reading& part = readings_.at(node.operands[i]);
            own.is_fixed = own.is_fixed && part.is_fixed;
            own.is_of_one_cell = own.is_of_one_cell && part.is_of_one_cell;
            for (std::size_t axis = 0; axis < 3; ++axis) {
                std::optional<int>& offset = own.cell.at(axis);
                if (offset && part.cell.at(axis) && offset != part.cell.at(axis)) own.is_of_one_cell = false;
                if (!offset) offset = part.cell.at(axis);
            }
        }
        readings_[id] = own;
    }
    return readings_.at(formula);
}

std::optional<Offset> FixedFormulas::only_cell(NodeId formula) {
    const Reading& own = find(formula);
    if (!own.is_of_one_cell) return std::nullopt;
    return Offset{own.cell[0].value_or(0), own.cell[1].value_or(0), own.cell[2].value_or(0)};
}

NodeId as_weighted_sums(Graph& graph, FixedFormulas& fixed, NodeId stencil) {
    const LinearParts parts(graph, fixed, stencil);
    const auto is_whole = [&](const Node& node) {
        return describe(node.op).apply == nullptr || parts.is_stencil(graph.id_of(node));
    };
    NodeMap done;
    return rewrite(
        graph, stencil, is_whole,
        [&](NodeId id) {
            return graph[id].operands.empty() || describe(graph[id].op).apply == nullptr ? id
                                                                                         : parts.written_out(id).id;
        },
        done);
}

}  // namespace dapple
