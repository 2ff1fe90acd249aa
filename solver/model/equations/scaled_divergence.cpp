#include "solver/model/equations/scaled_divergence.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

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
                waiting.push_back(product->inner);
            }
        }
    }
    return false;
}

bool is_mixed(const Graph& graph, const Node& node) {
    if (node.op != Op::derivative) return false;
    const Node& inner = graph[node.argument()];
    return inner.op == Op::derivative && parsed_axis(inner) != parsed_axis(node) &&
           !graph[inner.argument()].has_derivative();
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

/// ddx(coefficient*ddy(f)) and its like, with half of a mixed derivative along each axis. Less the slope of the
/// coefficient, it equals coefficient * the second derivative.
Formula as_divergence(Formula coefficient, NodeId second, bool has_axis_z) {
    Graph& graph = *coefficient.graph;
    const auto slope = [&](Formula of, std::uint32_t axis) {
        return graph[of.id].is_field ? Formula{&graph, graph.apply(Op::derivative, {of.id}, axis)} : zero(graph);
    };
    const Node node = graph[second];
    const Formula field{&graph, node.op == Op::lap ? node.argument() : graph[node.argument()].argument()};
    const auto part = [&](std::uint32_t outer, std::uint32_t inner) {
        return slope(coefficient * slope(field, inner), outer) -
               slope(coefficient, outer % radial_divergence) * slope(field, inner);
    };
    if (node.op == Op::lap) return part(0, 0) + part(1, 1) + (has_axis_z ? part(2, 2) : zero(graph));
    const std::uint32_t inner = graph[node.argument()].index;
    if (parsed_axis(node) == inner) return part(node.index, inner);
    const auto [first, last] = std::minmax({parsed_axis(node), inner});
    return field.number(0.5) * (part(first, last) + part(last, first));
}

/// Rewrites the terms of each tensor that has a mixed derivative, or marks them as plain.
void read_tensors(Graph& graph, std::vector<Summand>& terms, std::set<NodeId>& plain) {
    std::vector<Product> products;
    bool has_axis_z = false;
    for (const Summand& term : terms) {
        products.push_back(as_scaled_derivatives(graph, term.atom).value_or(Product{{}, {}, term.atom}));
        for (const NodeId id : graph.walk({term.atom}, &Node::has_derivative))
            has_axis_z = has_axis_z || (graph[id].op == Op::derivative && graph[id].index == 2);
    }
    const auto is_bare = [&](const Node& node) {
        return node.op == Op::lap || (node.op == Op::derivative && graph[node.argument()].op == Op::derivative);
    };
    std::set<std::size_t> rewritten;
    for (std::size_t mixed = 0; mixed < terms.size(); ++mixed) {
        if (!is_mixed(graph, graph[products[mixed].inner])) continue;
        const NodeId field = graph[graph[products[mixed].inner].argument()].argument();
        std::vector<std::size_t> tensor;
        bool has_diagonal = false, follows_slopes = false, shares_factors = true;
        for (std::size_t i = 0; i < terms.size(); ++i) {
            const Node& node = graph[products[i].inner];
            if (!is_second_order(graph, node) || !contains(graph, products[i].inner, field)) continue;
            tensor.push_back(i);
            has_diagonal = has_diagonal || !is_mixed(graph, node);
            shares_factors = shares_factors && products[i].varying == products[mixed].varying;
            for (const Factor& factor : products[i].varying)
                follows_slopes = follows_slopes || graph[factor.node].has_derivative();
        }
        if (has_diagonal && shares_factors) {
            if (products[mixed].varying.empty()) rewritten.insert(mixed);
            continue;
        }
        for (const std::size_t i : tensor) {
            if (!is_bare(graph[products[i].inner])) continue;
            if (!has_diagonal || follows_slopes) {
                plain.insert(terms[i].atom);
            } else if (is_mixed(graph, graph[products[i].inner]) || !products[i].varying.empty()) {
                rewritten.insert(i);
            }
        }
    }
    if (rewritten.empty()) return;
    Formula sum = zero(graph);
    for (std::size_t i = 0; i < terms.size(); ++i) {
        const Product& own = products[i];
        sum = sum + terms[i].coefficient * (rewritten.contains(i) ? product_of(graph, own.uniform) *
                                                                        as_divergence(product_of(graph, own.varying),
                                                                                      own.inner, has_axis_z)
                                                                  : Formula{&graph, terms[i].atom});
    }
    terms = terms_of(graph, sum.id);
}

/// The u_r/r of a Laplacian in a curved coordinate. It comes with the second derivative, and is no more a flow than
/// that.
bool is_curvature_term(Graph& graph, Formula velocity, std::uint32_t axis, NodeId species,
                       const std::vector<Summand>& fluxes) {
    constexpr double most_dimensions = 3;
    const NodeId coordinate = graph.leaf(Op::coordinate, axis),
                 second = graph.apply(Op::derivative, {graph.apply(Op::derivative, {species}, axis)}, axis);
    Formula diffusivity = zero(graph);
    for (const auto& [coefficient, atom] : fluxes) {
        if (atom == second || (graph[atom].op == Op::lap && graph[atom].argument() == species))
            diffusivity = diffusivity + coefficient;
    }
    double size = 1;
    bool has_radius = false;
    for (const auto& [id, divides] : factors_of(graph, velocity.id)) {
        const Node& node = graph[id];
        if (node.is_constant()) size = divides ? size / node.value : size * node.value;
        if (!node.is_field) continue;
        const auto is_other = [&](NodeId part) {
            return graph[part].is_field && graph[part].operands.empty() && part != coordinate;
        };
        if (std::ranges::any_of(graph.walk({id}), is_other) || (!divides && node.op != Op::cos)) return false;
        has_radius = has_radius || divides;
    }
    const Node& own = graph[diffusivity.id];
    return has_radius && (!own.is_constant() || std::abs(size) <= most_dimensions * std::abs(own.value));
}

/// (r*u_rr + u_r)/r is only another spelling of u_rr + u_r/r, so a factor that cancels inside is multiplied out.
std::vector<Summand> with_factors_cancelled(Graph& graph, const std::vector<Summand>& terms) {
    Formula sum = zero(graph);
    bool has_cancelled = false;
    for (const auto& [coefficient, atom] : terms) {
        const std::optional<Product> outer = as_scaled_derivatives(graph, atom);
        Formula opened = zero(graph);
        bool cancels = false;
        for (const Summand& term : outer ? terms_of(graph, outer->inner) : std::vector<Summand>{}) {
            Product inner = as_scaled_derivatives(graph, term.atom).value_or(Product{{}, {}, term.atom});
            for (const Factor& factor : outer->varying) {
                const auto opposite = std::ranges::find(inner.varying, Factor{factor.node, !factor.divides});
                cancels = cancels || opposite != inner.varying.end();
                if (opposite == inner.varying.end()) {
                    inner.varying.push_back(factor);
                } else {
                    inner.varying.erase(opposite);
                }
            }
            opened = opened + term.coefficient * product_of(graph, inner.uniform) *
                                  (product_of(graph, inner.varying) * Formula{&graph, inner.inner});
        }
        has_cancelled = has_cancelled || cancels;
        sum = sum + coefficient * (cancels ? product_of(graph, outer->uniform) * opened : Formula{&graph, atom});
    }
    return has_cancelled ? terms_of(graph, sum.id) : terms;
}

}  // namespace

std::vector<Summand> terms_of(Graph& graph, NodeId rate) {
    return summands(graph, rate, &Node::has_derivative, [](const Node& node) { return !node.is_field; });
}

GroupedTerms group_terms(Graph& graph, NodeId rate, NodeId species) {
    GroupedTerms grouped{with_factors_cancelled(graph, terms_of(graph, rate)), {}, {}};
    read_tensors(graph, grouped.single, grouped.plain);
    std::vector<Summand> candidates = grouped.single;
    std::erase_if(candidates, [&](const Summand& term) { return grouped.plain.contains(term.atom); });
    grouped.scaled = find_scaled_divergences(graph, candidates, species);
    for (const ScaledDivergence& group : grouped.scaled)
        std::erase_if(grouped.single,
                      [&](const Summand& term) { return std::ranges::count(group.atoms, term.atom) > 0; });
    return grouped;
}

ReadTerms read_terms(Graph& graph, NodeId rate, NodeId species) {
    GroupedTerms grouped = group_terms(graph, rate, species);
    ReadTerms read{{}, std::move(grouped.scaled), {}, zero(graph)};
    Formula others = zero(graph);
    for (const Summand& term : grouped.single) {
        if (is_local_operator(graph[term.atom]) && !grouped.plain.contains(term.atom)) {
            read.fluxes.push_back(term);
        } else {
            others = others + term.coefficient * Formula{&graph, term.atom};
        }
    }
    for (const auto& [coefficient, atom] :
         summands(graph, others.id, &Node::has_derivative, std::not_fn(&Node::has_derivative))) {
        const Node node = graph[atom];
        if (node.op == Op::derivative && node.argument() == species && node.index != radial_divergence &&
            !is_curvature_term(graph, coefficient, node.index, species, read.fluxes)) {
            read.drifts.emplace_back(coefficient, node.index);
        } else {
            read.rest = read.rest + coefficient * Formula{&graph, atom};
        }
    }
    return read;
}

}  // namespace dapple
