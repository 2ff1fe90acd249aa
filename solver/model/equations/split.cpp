#include "solver/model/equations/split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include "solver/formula/constant_slope.hpp"

namespace dapple {
namespace {

constexpr std::size_t most_terms = 1000;

/// A multiplier applied to a species, or to the profile of its fixed walls. A profile must meet the very same
/// multiplier as its species, or their highest modes would not cancel.
struct Monomial {
    std::size_t species;  ///< The species count, for a profile.
    NodeId base;
    Bases bases;
    Multiplier multiplier;

    auto operator<=>(const Monomial&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

    [[nodiscard]] Bases present_bases() const {
        const auto& orders = multiplier.orders;
        return {derived(bases[0], orders[0]), derived(bases[1], orders[1]), derived(bases[2], orders[2])};
    }
};

struct Expansion {
    std::map<Monomial, Formula> terms;
    Formula rest;

    void add(const Monomial& monomial, Formula coefficient) {
        const auto [entry, is_new] = terms.emplace(monomial, coefficient);
        if (!is_new) entry->second = entry->second + coefficient;
    }
};

class Expander {
public:
    Expander(Problem& problem, const Species& own, bool takes_time)
        : problem_(problem), graph_(problem.graph), own_(own), takes_time_(takes_time) {}

    Expansion expand(NodeId root, bool takes_pointwise) {
        Expansion sum{{}, zero(graph_)};
        const auto opens = [&](const Node& node) { return takes_pointwise || node.has_derivative(); };
        const auto is_coefficient = [&](const Node& node) { return takes_time_ ? !node.is_field : node.is_constant(); };
        for (const auto& [coefficient, atom] : summands(graph_, root, opens, is_coefficient)) {
            if (takes_pointwise && graph_[atom].op == Op::species) {
                const std::size_t species = graph_[atom].index;
                sum.add({species, atom, problem_.species[species].bases(), {}}, coefficient);
            } else if (graph_[atom].op == Op::profile) {
                sum.add({problem_.species.size(), atom, {}, {}}, coefficient);
            } else if (is_operator(graph_[atom].op)) {
                const Expansion& part = expand_operator(atom);
                for (const auto& [monomial, factor] : part.terms) sum.add(monomial, coefficient * factor);
                sum.rest = sum.rest + coefficient * part.rest;
            } else {
                sum.rest = sum.rest + coefficient * Formula{&graph_, atom};
            }
            if (sum.terms.size() > most_terms) {
                throw TermError(root, fmt::format("the linear part is over the limit of {} terms", most_terms));
            }
        }
        return sum;
    }

    Formula as_formula(const Monomial& monomial) {
        NodeId field = monomial.base;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            for (std::size_t order = 0; order < monomial.multiplier.orders.at(axis); ++order) {
                const Basis basis = derived(monomial.bases.at(axis), order);
                field = graph_.apply(Op::derivative, {field}, OperatorCode::along(axis, basis).pack());
            }
        }
        const std::uint32_t code = OperatorCode{0, monomial.present_bases()}.pack();
        for (std::size_t i = 0; i < monomial.multiplier.laplacians; ++i) field = graph_.apply(Op::lap, {field}, code);
        for (const NodeId filter : monomial.multiplier.filters) field = with_argument(filter, field, code);
        return {&graph_, field};
    }

private:
    NodeId with_argument(NodeId id, NodeId argument, std::uint32_t code) {
        Node node = graph_[id];
        node.operands[node.op == Op::convolve ? 1 : 0] = argument;
        return graph_.apply(node.op, node.operands, code);
    }

    /// None where the operator expands its operand in another basis than the monomial has.
    [[nodiscard]] std::optional<Monomial> multiplied(Monomial monomial, NodeId id) const {
        const Node& node = graph_[id];
        const OperatorCode code = OperatorCode::unpack(node.index);
        Multiplier& multiplier = monomial.multiplier;
        if (node.op == Op::derivative) {
            const bool is_profile = monomial.species == problem_.species.size();
            if (is_profile && multiplier.orders.at(code.axis) == 0) monomial.bases.at(code.axis) = code.basis();
            const bool filters_walls = !multiplier.filters.empty() && code.basis() != Basis::periodic;
            if (monomial.present_bases().at(code.axis) != code.basis() || filters_walls) return std::nullopt;
            ++multiplier.orders.at(code.axis);
        } else if (monomial.present_bases() != code.bases) {
            return std::nullopt;
        } else if (node.op == Op::lap) {
            ++multiplier.laplacians;
        } else {
            multiplier.filters.push_back(id);
        }
        return monomial;
    }

    const Expansion& expand_operator(NodeId id) {
        if (const auto known = operators_.find(id); known != operators_.end()) return known->second;
        const Node node = graph_[id];
        Expansion inner = expand(node.argument(), true);
        // The derivative of an energy may hold constant diffusion that no single term shows.
        if (const Formula slope = constant_slope(graph_, inner.rest.id, own_.value); !slope.is(0)) {
            inner.add({graph_[own_.value].index, own_.value, own_.bases(), {}}, slope);
            inner.rest = inner.rest - slope * Formula{&graph_, own_.value};
        }
        Expansion outer{{}, inner.rest};
        for (const auto& [monomial, coefficient] : inner.terms) {
            if (const auto product = multiplied(monomial, id)) {
                outer.add(*product, coefficient);
            } else {
                outer.rest = outer.rest + coefficient * as_formula(monomial);
            }
        }
        const Bases bases = OperatorCode::unpack(node.index).bases;
        const bool is_flat = (node.op == Op::derivative || node.op == Op::lap) && !graph_[outer.rest.id].is_field &&
                             std::all_of(bases.begin(), bases.end(), holds_constants);
        if (is_flat || outer.rest.is(0)) {
            outer.rest = zero(graph_);
        } else {
            outer.rest.id = outer.terms.empty() ? id : with_argument(id, outer.rest.id, node.index);
        }
        return operators_.emplace(id, std::move(outer)).first->second;
    }

    Problem& problem_;
    Graph& graph_;
    const Species& own_;
    bool takes_time_;
    std::map<NodeId, Expansion> operators_;
};

std::size_t count_axes(const Multiplier& multiplier) {
    return 3 - static_cast<std::size_t>(std::count(multiplier.orders.begin(), multiplier.orders.end(), 0U));
}

}  // namespace

PointwiseSplit split_pointwise(Graph& graph, NodeId sum) {
    PointwiseSplit split{zero(graph), zero(graph)};
    for (const auto& [coefficient, atom] :
         summands(graph, sum, &Node::has_derivative, std::not_fn(&Node::has_derivative))) {
        Formula& part = graph[atom].has_derivative() ? split.spatial : split.pointwise;
        part = part + coefficient * Formula{&graph, atom};
    }
    return split;
}

RateSplit split_rate(Problem& problem, NodeId rate, const Species& species, LinearTerms taken) {
    Expander expander(problem, species, taken == LinearTerms::timed_derivatives);
    const Expansion expansion = expander.expand(rate, taken == LinearTerms::all);
    const Bases own = species.bases();
    RateSplit split;
    Formula linear = zero(problem.graph), remainder = expansion.rest;
    for (const auto& [monomial, coefficient] : expansion.terms) {
        const bool is_diagonal =
            monomial.species < problem.species.size() && monomial.bases == own && monomial.present_bases() == own;
        Formula& sum = is_diagonal ? linear : remainder;
        sum = sum + coefficient * expander.as_formula(monomial);
        if (is_diagonal) split.terms.push_back({coefficient.id, monomial.species, monomial.multiplier});
    }
    split.linear = linear.id;
    split.remainder = remainder.id;
    return split;
}

std::optional<std::string> obstacle_to_strang(const Problem& problem, const RateSplit& split, std::size_t species) {
    for (const LinearTerm& term : split.terms) {
        const Multiplier& multiplier = term.multiplier;
        if (term.species != species) return "it holds a derivative of " + problem.species[term.species].name;
        if (!multiplier.filters.empty()) return problem.print(multiplier.filters[0]) + " is not local";
        if (count_axes(multiplier) + multiplier.laplacians > 1) return "one of its derivatives spans several axes";
    }
    const std::vector<NodeId> nodes = problem.graph.walk({split.remainder});
    const auto found =
        std::find_if(nodes.rbegin(), nodes.rend(), [&](NodeId id) { return is_operator(problem.graph[id].op); });
    if (found == nodes.rend()) return std::nullopt;
    return problem.print(*found) +
           " is neither pointwise nor a uniform factor times a derivative that suits the boundary";
}

bool is_ill_posed(const Problem& problem, const RateSplit& split, std::size_t species) {
    if (obstacle_to_strang(problem, split, species)) return false;  // other terms may hold the growth back
    for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis) {
        std::map<std::size_t, double> growth;  // by order
        for (const LinearTerm& term : split.terms) {
            const std::size_t order = term.multiplier.orders.at(axis) + 2 * term.multiplier.laplacians;
            if (order == 0 || order % 2 != 0) continue;
            growth[order] += (order % 4 == 0 ? 1 : -1) * problem.value_at_start(term.coefficient);
        }
        std::erase_if(growth, [](const auto& entry) { return entry.second == 0; });
        if (!growth.empty() && growth.rbegin()->second > 0) return true;
    }
    return false;
}

std::array<bool, 3> axes_of_variable_diffusion(const Graph& graph, NodeId formula, const Species& species) {
    constexpr unsigned holds_species = 1U << 3U;
    std::array<bool, 3> axes{};
    std::unordered_map<NodeId, unsigned> holds;  // the species, and a bit for each axis of a derivative of it
    for (const NodeId id : graph.walk({formula})) {
        const Node& node = graph[id];
        unsigned held = id == species.value ? holds_species : 0;
        for (const NodeId operand : node.operands) held |= holds.at(operand);
        if (const std::size_t axis = OperatorCode::unpack(node.index).axis; node.op == Op::derivative && held != 0) {
            if ((held >> axis & 1U) != 0 && graph[node.argument()].op != Op::derivative) axes.at(axis) = true;
            held |= 1U << axis;
        }
        holds[id] = held;
    }
    return axes;
}

}  // namespace dapple
