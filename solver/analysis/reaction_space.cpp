#include "solver/analysis/reaction_space.hpp"

#include <numeric>

#include "solver/analysis/draws.hpp"
#include "solver/analysis/kernel_transform.hpp"
#include "solver/builder/problem_builder.hpp"
#include "solver/formula/evaluator.hpp"

namespace dapple {
namespace {

/// The rates as they were written, since a resolved derivative such as that of x*u leaves terms that only seem to
/// react.
class UniformRates {
public:
    explicit UniformRates(const Problem& problem) : problem_(problem), builder_(*problem.model) {
        builder_.problem().graph.series = problem.graph.series;
        for (std::size_t s = 0; s < problem.model->species.size(); ++s)
            roots_.push_back(builder_.formulas().rate_of(s).root());
    }

    [[nodiscard]] bool is_transported(std::size_t species) const {
        return std::ranges::any_of(graph_.walk({roots_[species]}), [&](NodeId id) {
            return is_operator(graph_[id].op) || is_reduction(graph_[id].op);
        });
    }

    /// Draws a state, a place, a time and the values of the inputs.
    void draw(const std::vector<double>& sizes) {
        drawn_.clear();
        sizes_ = sizes;
    }

    /// Without `has_far_terms`, convolutions and reductions count as 0.
    std::vector<double> operator()(bool has_far_terms) {
        has_far_terms_ = has_far_terms;
        std::vector<double> rates;
        rates.reserve(roots_.size());
        for (const NodeId root : roots_) rates.push_back(value_of(root));
        return rates;
    }

private:
    double value_of(NodeId root) {
        Evaluator& evaluator = evaluators_.try_emplace(root, graph_, std::vector{root}).first->second;
        return evaluator.evaluate([&](NodeId id) { return leaf(id); })[0];
    }

    double share(NodeId id) { return drawn_.try_emplace(id, draws_()).first->second; }

    double leaf(NodeId id) {
        const Node& node = graph_[id];
        const Grid& grid = problem_.grid;
        switch (node.op) {
            case Op::species: return share(id) * sizes_[node.index];
            case Op::coordinate: return grid.origin.at(node.index) + share(id) * grid.size.at(node.index);
            case Op::time: return problem_.clock.start + std::pow(10, 6 * share(id) - 2);
            case Op::input:
                return std::lerp(problem_.inputs[node.index].range.low, problem_.inputs[node.index].range.high,
                                 share(id));
            case Op::convolve: return has_far_terms_ ? kernel_mass(node.operands[0]) * value_of(node.argument()) : 0;
            case Op::integral: return has_far_terms_ ? grid.measure() * value_of(node.operands[0]) : 0;
            default:
                return has_far_terms_ && (is_reduction(node.op) || node.op == Op::average) ? value_of(node.operands[0])
                                                                                           : 0;
        }
    }

    double kernel_mass(NodeId kernel) {
        if (!masses_.contains(kernel)) masses_[kernel] = KernelTransform(graph_, problem_.grid, kernel)({}).real();
        return masses_[kernel];
    }

    const Problem& problem_;
    ProblemBuilder builder_;
    const Graph& graph_ = builder_.problem().graph;
    std::vector<NodeId> roots_;
    std::map<NodeId, Evaluator> evaluators_;
    std::map<NodeId, double> drawn_, masses_;
    std::vector<double> sizes_;
    bool has_far_terms_ = true;
    Draws draws_;
};

using Rows = std::vector<std::vector<double>>;

/// Gauss's elimination, with the species in this order. What is left of a column that earlier ones determine is
/// rounding.
Rows echelon_rows(Rows rows, const std::vector<std::size_t>& order) {
    constexpr double cancelled = 1e-9;
    Rows pivots;
    for (const std::size_t s : order) {
        const auto pivot = std::ranges::max_element(rows, {}, [s](const auto& row) { return std::abs(row[s]); });
        const bool is_free = pivot != rows.end() && std::abs((*pivot)[s]) > cancelled;
        if (is_free) pivots.push_back(*pivot);
        for (std::vector<double>& row : rows) {
            const double factor = is_free ? row[s] / pivots.back()[s] : 0;
            for (std::size_t other = 0; is_free && other < row.size(); ++other)
                row[other] -= factor * pivots.back()[other];
            row[s] = 0;
        }
    }
    return pivots;
}

}  // namespace

ReactionSpace find_reaction_space(const Problem& problem, const std::vector<double>& sizes,
                                  const std::vector<double>& scales) {
    const std::size_t count = sizes.size(), samples = 64 + 4 * count;
    const std::vector<double> zeros(count);
    UniformRates rates(problem);
    ReactionSpace space;
    Rows rows;
    std::vector<double> units(count, std::numeric_limits<double>::min());
    for (std::size_t sample = 0; sample < samples; ++sample) {
        rates.draw(zeros);
        space.rests_at_zero = space.rests_at_zero && rates(true) == zeros;
        rates.draw(sizes);
        // In a rate such as f - mean(f) the terms cancel, and what is left is measured against them.
        const std::vector<double> whole = rates(true), near = rates(false);
        if (!std::isfinite(std::reduce(whole.begin(), whole.end()))) continue;
        for (std::size_t s = 0; s < count; ++s)
            units[s] = std::max({units[s], std::abs(whole[s]), std::isfinite(near[s]) ? std::abs(near[s]) : 0});
        rows.push_back(whole);
    }
    for (std::vector<double>& row : rows) std::ranges::transform(row, units, row.begin(), std::divides{});
    // A species that has died away holds back every change that it has a part in, so it comes first.
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t s) { return scales[s] / units[s]; });
    for (std::vector<double> direction : echelon_rows(std::move(rows), order)) {
        std::ranges::transform(direction, units, direction.begin(), std::multiplies{});
        double reach = INFINITY;
        for (std::size_t s = 0; s < count; ++s) reach = std::min(reach, scales[s] / std::abs(direction[s]));
        for (double& part : direction) part *= reach;
        if (std::isfinite(reach)) space.directions.push_back(std::move(direction));
    }
    for (std::size_t s = 0; s < count; ++s) space.is_transported.push_back(rates.is_transported(s));
    return space;
}

}  // namespace dapple
