#include "solver/model/equations/gates.hpp"

#include <algorithm>
#include <numeric>
#include "solver/formula/calculus.hpp"
#include "solver/formula/evaluator.hpp"
#include "solver/formula/interval.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/host/point_sampler.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

/// Each species' pointwise rate at random states, as [species][state], scaled to a length of 1.
std::vector<std::vector<double>> sample_rates(Problem& problem, std::vector<NodeId> rates) {
    for (NodeId& rate : rates) rate = split_pointwise(problem.graph, rate).pointwise.id;
    Evaluator evaluator(problem.graph, rates);
    std::vector<std::vector<double>> samples(rates.size());
    for (std::size_t state = 0; state < 2 * rates.size() + 16; ++state) {
        const std::span<const double> values = evaluator.evaluate([&](NodeId id) {
            const Node& node = problem.graph[id];
            const std::uint64_t key = node.op == Op::species ? hash_text(problem.species[node.index].name) : node.index;
            const double share =
                0x1p-53 *
                static_cast<double>(hash_combine(hash_combine(key, state), static_cast<std::uint64_t>(node.op)) >> 11U);
            if (node.op == Op::coordinate)
                return problem.grid.origin.at(node.index) + share * problem.grid.size.at(node.index);
            return node.op == Op::time ? problem.clock.start : 0.1 + share;
        });
        for (std::size_t s = 0; s < rates.size(); ++s) samples[s].push_back(std::isfinite(values[s]) ? values[s] : 0);
    }
    for (std::vector<double>& own : samples) {
        const double length = std::sqrt(std::inner_product(own.begin(), own.end(), own.begin(), 0.0));
        for (double& value : own) value = std::isnormal(length) ? value / length : 0;
    }
    return samples;
}

/// Gram-Schmidt, with each vector's make-up carried along behind it: one that vanishes names a kept sum.
std::vector<bool> find_conserved(std::vector<std::vector<double>> samples) {
    constexpr double rounding = 1e-10, significant = 1e-6;
    const std::size_t count = samples.size(), states = samples[0].size();
    const auto dot = [&](const auto& a, const auto& b) {
        return std::inner_product(a.data(), a.data() + states, b.data(), 0.0);
    };
    std::vector<bool> is_conserved(count);
    std::vector<std::vector<double>> basis;
    for (std::size_t s = 0; s < count; ++s) {
        std::vector<double> own = std::move(samples[s]);
        own.resize(states + count);
        own[states + s] = 1;
        for (const std::vector<double>& other : basis) {
            const double share = dot(own, other) / dot(other, other);
            for (std::size_t i = 0; i < own.size(); ++i) own[i] -= share * other[i];
        }
        if (dot(own, own) > rounding * rounding) {
            basis.push_back(std::move(own));
            continue;
        }
        const auto is_part = [](double weight) { return std::abs(weight) > significant; };
        if (std::count_if(own.data() + states, own.data() + own.size(), is_part) == 1)
            continue;  // no rate at these states
        for (std::size_t other = 0; other < count; ++other)
            is_conserved[other] = is_conserved[other] || is_part(own[states + other]);
    }
    return is_conserved;
}

bool is_slow(const Problem& problem, NodeId slope) {
    constexpr double resolved = 0.25;
    const Interval bounds = IntervalEvaluator(problem.graph, {slope}).evaluate([](NodeId) { return Interval{}; })[0];
    return bounds.is_zero() || (!problem.clock.is_automatic && bounds.magnitude() * problem.clock.dt <= resolved);
}

}  // namespace

Formula slope_by(Graph& graph, NodeId formula, NodeId species) {
    const auto is_known = [&](NodeId id) {
        return describe(graph[id].op).apply == nullptr || (graph[id].uses & uses_species) == 0;
    };
    return differentiate(graph, formula, is_known,
                         [&](NodeId id) { return zero(graph).number(id == species ? 1 : 0); });
}

std::vector<std::size_t> find_gates(Problem& problem, const std::vector<NodeId>& rates) {
    Graph& graph = problem.graph;
    std::vector<std::size_t> gates;
    for (std::size_t s = 0; s < rates.size(); ++s) {
        const NodeId own = problem.species[s].value,
                     slope = slope_by(graph, split_pointwise(graph, rates[s]).pointwise.id, own).id;
        if (problem.species[s].is_algebraic) continue;
        if (graph[rates[s]].has_derivative() && (!problem.clock.is_automatic || graph[slope].is_field)) continue;
        if (!contains(graph, slope, own) && !is_slow(problem, slope)) gates.push_back(s);
    }
    if (gates.empty()) return gates;
    const std::vector<bool> is_conserved = find_conserved(sample_rates(problem, rates));
    std::erase_if(gates, [&](std::size_t s) { return is_conserved[s]; });
    return gates;
}

std::vector<NodeId> varying_gate_slopes(Problem& problem, const std::vector<NodeId>& rates,
                                        const std::vector<std::size_t>& gates) {
    Graph& graph = problem.graph;
    std::vector<NodeId> slopes;
    for (const std::size_t s : gates) {
        if (graph[rates[s]].has_derivative()) continue;
        const NodeId slope = slope_by(graph, rates[s], problem.species[s].value).id;
        if ((graph[slope].uses & uses_species) != 0) slopes.push_back(slope);
    }
    return slopes;
}

bool needs_exponential_gates(const Problem& problem, const std::vector<NodeId>& slopes) {
    constexpr std::size_t least_of_a_cell = 3, sampled_points = 64;
    constexpr double stable_reach = 2;
    if (slopes.empty()) return false;
    // The choice must also be made where the inputs have not been read.
    const std::vector<NodeId> initial_values = problem.formulas(&Species::initial);
    const auto reads_input = [&](NodeId id) { return (problem.graph[id].uses & uses_input) != 0; };
    if (problem.clock.is_automatic || std::ranges::any_of(slopes, reads_input) ||
        std::ranges::any_of(initial_values, reads_input))
        return slopes.size() >= least_of_a_cell;
    PointSampler initial(problem, initial_values), decay(problem, slopes);
    return std::ranges::any_of(scattered_points(problem.grid, sampled_points), [&](const Index3& point) {
        const PointSampler::Place place = place_of_point(point);
        return std::ranges::any_of(decay(place, problem.clock.start, initial(place, problem.clock.start)),
                                   [&](double slope) { return -slope * problem.clock.dt > stable_reach; });
    });
}

}  // namespace dapple
