#include "solver/model/equations/scaled_divergence.hpp"

#include <algorithm>
#include <optional>
#include <set>

namespace dapple {
namespace {

bool is_local_operator(const Node& node) { return node.op == Op::derivative || node.op == Op::lap; }

bool is_second_order(const Graph& graph, const Node& node) {
    return node.op == Op::lap || (node.op == Op::derivative && graph[node.argument()].has_derivative());
}

/// term = uniform * the varying factors * inner
struct Product {
    std::vector<Factor> uniform, varying;
    NodeId inner = 0;
};

/// The inner factor is the one with derivatives; of several, the first of second order.
std::optional<Product> as_scaled_derivatives(Graph& graph, NodeId term) {
    std::vector<Factor> factors = factors_of(graph, term);
    const auto has_derivative = [&](const Factor& factor) {
        return !factor.divides && graph[factor.node].has_derivative();
    };
    const auto diffuses = [&](const Factor& factor) {
        return !factor.divides && is_second_order(graph, graph[factor.node]);
    };
    const auto inner = std::ranges::count_if(factors, has_derivative) == 1
                           ? std::ranges::find_if(factors, has_derivative)
                           : std::ranges::find_if(factors, diffuses);
    if (inner == factors.end()) return std::nullopt;
    Product product{{}, {}, inner->node};
    factors.erase(inner);
    for (const Factor& factor : factors)
        (graph[factor.node].is_field ? product.varying : product.uniform).push_back(factor);
    std::ranges::sort(product.varying);
    return product.varying.empty() ? std::nullopt : std::optional(product);
}

/// A factor that holds species may as well be a coefficient of the reaction, so it needs the species' own diffusion.
bool holds_divergence(Graph& graph, const ScaledDivergence& group, NodeId species) {
    const bool is_fixed = std::ranges::none_of(
        group.factors, [&](const Factor& factor) { return (graph[factor.node].uses & uses_species) != 0; });
    std::set<NodeId> seen;
    for (std::vector<NodeId> waiting{group.sum.id}; !waiting.empty();) {
        const std::vector<Summand> terms = terms_of(graph, waiting.back());
        waiting.pop_back();
        for (const Summand& term : terms) {
            const Node node = graph[term.atom];
            if (!seen.insert(term.atom).second) continue;
            if (is_local_operator(node)) {
                const bool is_own = std::ranges::count(graph.walk({term.atom}), species) > 0;
                if (is_second_order(graph, node) ? is_own || is_fixed
                                                 : is_own && is_fixed && node.argument() != species)
                    return true;
            } else if (const std::optional<Product> product = as_scaled_derivatives(graph, term.atom)) {
                // In (x*lap(u) + ddx(u))/x the factor is only another spelling of lap(u) + ddx(u)/x.
                const auto cancels = [&](const Factor& own) {
                    return std::ranges::count(group.factors, Factor{own.node, !own.divides}) > 0;
                };
                if (std::ranges::none_of(product->varying, cancels)) waiting.push_back(product->inner);
            }
        }
    }
    return false;
}

}  // namespace

std::vector<Summand> terms_of(Graph& graph, NodeId rate) {
    return summands(graph, rate, &Node::has_derivative, [](const Node& node) { return !node.is_field; });
}

std::vector<ScaledDivergence> find_scaled_divergences(Graph& graph, const std::vector<Summand>& terms, NodeId species) {
    std::vector<ScaledDivergence> groups;
    for (const auto& [coefficient, atom] : terms) {
        const std::optional<Product> product = as_scaled_derivatives(graph, atom);
        if (!product) continue;
        auto group = std::ranges::find(groups, product->varying, &ScaledDivergence::factors);
        if (group == groups.end()) group = groups.insert(group, {product->varying, zero(graph)});
        group->sum = group->sum + coefficient * product_of(graph, product->uniform) * Formula{&graph, product->inner};
        group->atoms.push_back(atom);
    }
    std::erase_if(groups, [&](const ScaledDivergence& group) { return !holds_divergence(graph, group, species); });
    return groups;
}

ReadTerms read_terms(Graph& graph, NodeId rate, NodeId species) {
    const std::vector<Summand> terms = terms_of(graph, rate);
    ReadTerms read{{}, find_scaled_divergences(graph, terms, species), {}, zero(graph)};
    Formula others = zero(graph);
    for (const Summand& term : terms) {
        const auto stands_for_it = [&](const ScaledDivergence& group) {
            return std::ranges::count(group.atoms, term.atom) > 0;
        };
        if (std::ranges::any_of(read.scaled, stands_for_it)) continue;
        if (is_local_operator(graph[term.atom])) {
            read.fluxes.push_back(term);
        } else {
            others = others + term.coefficient * Formula{&graph, term.atom};
        }
    }
    for (const auto& [coefficient, atom] :
         summands(graph, others.id, &Node::has_derivative, std::not_fn(&Node::has_derivative))) {
        if (graph[atom].op == Op::derivative && graph[atom].argument() == species &&
            graph[atom].index != radial_divergence) {
            read.drifts.emplace_back(coefficient, graph[atom].index);
        } else {
            read.rest = read.rest + coefficient * Formula{&graph, atom};
        }
    }
    return read;
}

}  // namespace dapple
