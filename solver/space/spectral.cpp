// Series of sines and cosines, which meet the walls.
#include <algorithm>
#include "solver/model/equations/derivatives.hpp"
#include "solver/model/host/resample.hpp"
#include "solver/model/spectral/low_rank_halo.hpp"
#include "solver/model/spectral/taper.hpp"
#include "solver/plan/passes/graph_builder.hpp"
#include "solver/plan/passes/observation.hpp"
#include "solver/plan/passes/program_builder.hpp"
#include "solver/space/discretisation.hpp"
#include "solver/space/highest_modes.hpp"

namespace dapple {
namespace {

class Spectral final : public Discretisation {
public:
    [[nodiscard]] std::unique_ptr<DerivativeReader> derivative_reader(Problem& problem) const override {
        return std::make_unique<DerivativeResolver>(problem);
    }

    RateSplit split(Problem& problem, NodeId rate, const Species& species, LinearTerms taken) const override {
        return split_rate(problem, rate, species, taken);
    }

    std::optional<std::string> find_ill_posed(Problem& problem, const RateSplit& split,
                                              std::size_t species) const override {
        return is_ill_posed(problem, split, species) ? std::optional(problem.print(split.linear)) : std::nullopt;
    }

    /// A wall decides the series of a species, wherever that is differentiated.
    [[nodiscard]] std::vector<bool> feel_walls(const Problem& problem,
                                               const std::vector<NodeId>& rates) const override {
        std::vector<NodeId> arguments;
        for (const NodeId id : problem.graph.walk(rates)) {
            if (is_operator(problem.graph[id].op)) arguments.push_back(problem.graph[id].argument());
        }
        std::vector<bool> feels(rates.size());
        for (const NodeId id : problem.graph.walk(arguments)) {
            if (problem.graph[id].op == Op::species) feels[problem.graph[id].index] = true;
        }
        return feels;
    }

    [[nodiscard]] std::size_t most_subdomains(const Problem& problem) const override {
        const Decomposition whole{problem.grid};
        if (const auto axis = tapered_axis(problem)) return whole.units(*axis);
        return std::min(whole.units(0), whole.units(1));
    }

    [[nodiscard]] Decomposition decompose(const Problem& problem, std::size_t subdomains,
                                          std::size_t /*stencil_reach*/) const override {
        const std::optional<std::size_t> axis = tapered_axis(problem);
        if (subdomains == 1 || !axis) return {problem.grid, subdomains};
        Decomposition decomposition{problem.grid, subdomains, *axis, Taper(problem).reach()};
        // In 2D the link is not the limit. A low-rank halo needs one sender, and a slab that takes all that the halo
        // gives.
        if (*axis == 2 && decomposition.units(2) / subdomains >= decomposition.reach)
            decomposition.compressed_planes =
                compress_halo(Taper(problem), problem.precision).value_or(LowRankHalo{}).planes;
        return decomposition;
    }

    Formulas discretise(Planning& planning, const std::vector<NodeId>& formulas) const override {
        GraphBuilder builder(planning);
        GraphBuilder::Stage state = builder.state();
        Formulas values;
        for (const NodeId formula : formulas) values.push_back(builder.evaluate(state, formula, at_points));
        return values;
    }

    Formulas discretise_rates(Planning& planning, const std::vector<NodeId>& terms) const override {
        const Grid& grid = planning.problem.grid;
        const auto mean_of = [&](Formula field) {
            return discretise(planning, {field.id})[0].call(Op::total) /
                   field.number(static_cast<double>(volume(grid.points)));
        };
        std::vector<NodeId> complete;
        complete.reserve(terms.size());
        NodeMap done;
        for (const NodeId term : terms)
            complete.push_back(reach_highest_modes(planning.plan.graph, grid, term, mean_of, done));
        return discretise(planning, complete);
    }

    Preconditioner plan_preconditioner(Planning& planning, const LinearSystem& system,
                                       ProgramBuilder& prepare) const override {
        return plan_series_preconditioner(planning, system, prepare);
    }

    /// Moves all that is not pointwise into an operator graph, whose results stand in the formulas as stored fields.
    void plan_observed_fields(Planning& planning, Observation& observation) const override {
        const Problem& problem = planning.problem;
        Graph& graph = planning.plan.graph;
        GraphBuilder builder(planning);
        GraphBuilder::Stage state = builder.state();
        ProgramBuilder derived(planning);
        const auto store = [&](Formula value) { return derived.keep(value).id; };
        NodeMap done;
        const auto pointwise = [&](NodeId formula) {
            return rewrite(
                graph, formula, [](const Node& node) { return is_operator(node.op); },
                [&](NodeId id) { return store(builder.evaluate(state, id, at_points)); }, done);
        };
        take_formulas(problem, pointwise, observation);
        for (const NamedFormula& field : problem.spectra) {
            observation.spectra.push_back(store(builder.evaluate(state, field.formula, even_bases(problem.grid))));
        }
        observation.derived = derived.plan();
    }

    [[nodiscard]] Samples resample(Samples field, const Problem& problem, const Species& species) const override {
        return dapple::resample(std::move(field), problem, species);
    }

    [[nodiscard]] double spread_rounding(const Grid& grid) const override {
        return std::log2(static_cast<double>(volume(grid.points)));
    }
};

}  // namespace

const Discretisation& spectral_discretisation() {
    static const Spectral spectral;
    return spectral;
}

}  // namespace dapple
