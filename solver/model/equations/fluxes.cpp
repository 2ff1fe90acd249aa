#include "solver/model/equations/fluxes.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/model/equations/scaled_divergence.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/model.hpp"

namespace dapple {
namespace {

bool has_wall_values(const Species& species) {
    return std::ranges::any_of(species.walls(), &BoundaryCondition::has_value);
}

bool moves_itself(const Problem& problem, const Species& species) {
    return derivative_order(problem.graph, species.written_rate, species.value) > 0;
}

const Species* walls_of(const Problem& problem, const Graph& graph, const Species& species, NodeId term) {
    if (!is_operator(graph[term].op) || has_wall_values(species) || contains(graph, term, species.value))
        return &species;
    for (const NodeId id : graph.walk({term})) {
        if (graph[id].op != Op::species) continue;
        const Species& other = problem.species[graph[id].index];
        if (!has_wall_values(other)) continue;
        if (!moves_itself(problem, other)) return &other;
        if (!moves_itself(problem, species)) return nullptr;
    }
    return &species;
}

void add_terms(const Problem& problem, Formula factor, NodeId terms, const Species& species, RateTerms& transport) {
    Graph& graph = *factor.graph;
    const ReadTerms read = read_terms(graph, terms, species.value);
    for (const auto& [coefficient, atom] : read.fluxes) {
        const Species* walls = walls_of(problem, graph, species, atom);
        if (walls == nullptr) {
            transport.rest = transport.rest + factor * coefficient * Formula{&graph, atom};
            continue;
        }
        const Node node = graph[atom];
        const bool is_radial = problem.symmetry == Symmetry::none || node.op == Op::lap || node.index != 0;
        auto own = std::ranges::find_if(transport.divergences, [&](const FluxTerm& other) {
            return other.factor.id == factor.id && other.walls == walls && other.is_radial == is_radial;
        });
        if (own == transport.divergences.end())
            own =
                transport.divergences.insert(own, {factor, walls, is_radial, {zero(graph), zero(graph), zero(graph)}});
        for (std::uint32_t axis = 0; axis < problem.grid.dimensions; ++axis) {
            if (node.op != Op::lap && parsed_axis(node) != axis) continue;
            const NodeId flux =
                node.op == Op::lap ? graph.apply(Op::derivative, {node.argument()}, axis) : node.argument();
            own->flux.at(axis) = own->flux.at(axis) + coefficient * Formula{&graph, flux};
        }
    }
    for (const auto& [velocity, axis] : read.drifts) transport.drifts.emplace_back(factor * velocity, axis);
    for (const ScaledDivergence& group : read.scaled)
        add_terms(problem, factor * product_of(graph, group.factors), group.sum.id, species, transport);
    transport.rest = transport.rest + factor * read.rest;
}

}  // namespace

const FluxTerm* RateTerms::host(const Species& species, std::optional<std::size_t> axis) const {
    const FluxTerm* best = nullptr;
    int best_merit = -1;
    for (const FluxTerm& own : divergences) {
        for (std::size_t along = 0; along < 3 && own.walls == &species; ++along) {
            const Formula flux = own.flux.at(along);
            const int merit = (derivative_order(*flux.graph, flux.id, species.value) > 0 ? 2 : 0) +
                              (!flux.is(0) && along == axis.value_or(along) ? 1 : 0);
            if (merit > best_merit) best = &own, best_merit = merit;
        }
    }
    return best;
}

Formula RateTerms::speed(std::size_t axis) const {
    Formula sum = rest.number(0);
    for (const auto& [velocity, along] : drifts) {
        if (along == axis) sum = sum + velocity;
    }
    return divergences.empty() ? sum : sum / divergences[0].factor;
}

RateTerms transport_of(const Problem& problem, Graph& graph, NodeId rate, const Species& species) {
    RateTerms transport{{}, {}, zero(graph)};
    add_terms(problem, zero(graph).number(1), rate, species, transport);
    return transport;
}

std::vector<RateTerms> transports_of(const Problem& problem, Graph& graph, const std::vector<NodeId>& rates) {
    std::vector<RateTerms> transports;
    for (std::size_t s = 0; s < rates.size(); ++s)
        transports.push_back(graph[rates[s]].has_derivative()
                                 ? transport_of(problem, graph, rates[s], problem.species[s])
                                 : RateTerms{{}, {}, {&graph, rates[s]}});
    return transports;
}

Formula flux_of(const std::vector<RateTerms>& transports, const Species& species, std::size_t axis, bool is_at_edge) {
    Formula sum = transports.at(0).rest.number(0);
    for (const RateTerms& transport : transports) {
        const FluxTerm* host = transport.host(species, is_at_edge ? std::nullopt : std::optional(axis));
        if (host == nullptr) continue;
        for (const FluxTerm& own : transport.divergences) {
            if (own.walls == &species)
                sum = sum + (own.factor.id == host->factor.id ? own.flux.at(axis)
                                                              : own.factor / host->factor * own.flux.at(axis));
        }
        break;
    }
    return sum;
}

Formula coefficient_of_slope(Formula flux, NodeId species, std::size_t axis) {
    Graph& graph = *flux.graph;
    const NodeId slope = graph.apply(Op::derivative, {species}, static_cast<std::uint32_t>(axis));
    for (const auto& [coefficient, atom] :
         summands(graph, flux.id, &Node::has_derivative, std::not_fn(&Node::has_derivative))) {
        if (atom == slope) return coefficient;
    }
    return zero(graph);
}

const Species* walls_of_term(const Problem& problem, const Species& species, NodeId term) {
    const Species& listed = problem.species[problem.graph[species.value].index];
    const Species* walls = walls_of(problem, problem.graph, listed, term);
    return walls == &listed ? &species : walls;
}

void check_wall_exists(const Problem& problem, NodeId call) {
    const std::size_t wall = problem.graph[call].index;
    if (wall == edge_of_shape && !problem.model->domain.shape) throw TermError(call, "there is no domain.shape");
    if (wall >= edge_of_shape || problem.grid.has_walls(wall / 2)) return;
    throw TermError(call, wall / 2 < problem.grid.dimensions
                              ? fmt::format("{} is periodic, and has no walls", axis_name(wall / 2))
                              : fmt::format("a {}D domain has no '{}'", problem.grid.dimensions, axis_name(wall / 2)));
}

}  // namespace dapple
