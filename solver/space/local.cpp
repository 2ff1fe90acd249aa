// Finite volumes and differences. Operators stay in formulas as they were parsed, until solver/model/local rewrites
// them for a pass.
#include <fmt/format.h>
#include <algorithm>
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/local/finite_volumes.hpp"
#include "solver/model/local/interpolation.hpp"
#include "solver/model/local/layers.hpp"
#include "solver/plan/passes/observation.hpp"
#include "solver/plan/passes/program_builder.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/space/discretisation.hpp"
#include "solver/space/mixed_terms.hpp"

namespace dapple {
namespace {

class LocalDerivatives final : public DerivativeReader {
public:
    explicit LocalDerivatives(Problem& problem)
        : problem_(problem), graph_(problem.graph), numerics_(problem.numerics) {
        find_layers(problem, inputs_finer_than_grid(problem));
    }

    NodeId plain(NodeId formula) override {
        for (const NodeId id : graph_.walk({formula})) {
            const Op op = graph_[id].op;
            if (op == Op::fraclap || op == Op::convolve)
                throw TermError(id, fmt::format("{}() needs the spectral method here, and this is {}, since {}",
                                                describe(op).name, numerics_.method_name(), numerics_.method_reason));
        }
        const auto average = [&](NodeId id) {
            const Node node = graph_[id];
            return graph_.apply(Op::average, {plain(node.argument())},
                                node.op == Op::integral ? average_as_integral : 0);
        };
        NodeMap done;
        return rewrite(
            graph_, formula, [](const Node& node) { return node.op == Op::mean || node.op == Op::integral; }, average,
            done);
    }

    NodeId rate(NodeId formula, Species& species) override {
        const auto is_influx = [](const BoundaryCondition& wall) {
            return wall.kind == BoundaryCondition::Kind::influx;
        };
        if (std::ranges::any_of(species.walls(), is_influx) && derivative_order(graph_, formula, species.value) > 1 &&
            transport_of(problem_, graph_, formula, species).host(species, {}) == nullptr)
            throw TermError(formula,
                            "an influx needs a flux to join, and no term of this rate is one; write it with div()");
        return plain(formula);
    }

    NodeId influx(NodeId call) override {
        check_wall_exists(problem_, call);
        const Node node = graph_[call];
        return graph_.apply(Op::integral, {graph_.apply(Op::derivative, node.operands, wall_divergence + node.index)});
    }

    NodeId remembered(NodeId call) override { return plain(graph_[call].operands[0]); }

private:
    const Problem& problem_;
    Graph& graph_;
    const Numerics& numerics_;
};

/// Finite volumes, with means and integrals as totals over the cells.
class Stencils {
public:
    explicit Stencils(Planning& planning) : Stencils(planning, planning.problem) {}
    Stencils(Planning& planning, const Problem& problem)
        : planning_(planning),
          graph_(planning.plan.graph),
          anywhere_(problem, graph_, false),
          regular_(problem, graph_, true) {}

    Formula plain(NodeId formula) { return with_totals(anywhere_.in_cell(with_uniform_means(formula))); }

    Formula rate(NodeId terms, const Species& species) {
        terms = with_uniform_means(terms);
        const Formula anywhere = anywhere_.rate(terms, species);
        return with_totals(regular_or(regular_.rate(terms, species), anywhere));
    }

private:
    /// To a stencil they are then numbers like any other.
    NodeId with_uniform_means(NodeId formula) {
        const auto uniform = [&](NodeId id) {
            const Node node = graph_[id];
            return graph_.apply(node.index == average_as_integral ? Op::integral : Op::mean,
                                {with_uniform_means(node.argument())});
        };
        return rewrite(
            graph_, formula, [](const Node& node) { return node.op == Op::average; }, uniform, uniform_);
    }

    Formula with_totals(Formula stencil) {
        const auto total = [&](NodeId id) {
            const Node node = graph_[id];
            const Grid& grid = planning_.problem.grid;
            const Formula weight = cell_weight(planning_), sum = (weight * plain(node.argument())).call(Op::total);
            const Formula cells = weight.number(static_cast<double>(volume(grid.points)));
            if (node.op == Op::integral) return (sum * (weight.number(grid.measure()) / cells)).id;
            return (sum / (weight.is(1) ? cells : weight.call(Op::total))).id;
        };
        const auto is_sum = [](const Node& node) { return node.op == Op::mean || node.op == Op::integral; };
        return planning_.formula(rewrite(graph_, stencil.id, is_sum, total, totals_));
    }

    Planning& planning_;
    Graph& graph_;
    FiniteVolumes anywhere_, regular_;
    NodeMap uniform_, totals_;
};

MixedSystem mixed_form(Planning& planning, const LinearSystem& system) {
    const MixedTerms split(planning, system);
    const FiniteVolumes volumes(planning.problem, planning.plan.graph, false);
    MixedSystem mixed{system, {}, {}};
    for (const std::size_t s : system.species)
        mixed.capacities.push_back(volumes.capacity(planning.problem.species[s]));
    if (split.parts.empty()) return mixed;
    Stencils stencils(planning, split.wider);
    for (std::size_t i = 0; i < split.terms.size(); ++i)
        mixed.system.functions[i] = stencils.rate(split.terms[i], split.wider.species[system.species[i]]);
    for (std::size_t part = 0; part < split.parts.size(); ++part)
        add_inner_part(mixed, split.species_of(part), stencils.plain(split.parts[part]), cell_weight(planning));
    return mixed;
}

class Local final : public Discretisation {
public:
    [[nodiscard]] std::unique_ptr<DerivativeReader> derivative_reader(Problem& problem) const override {
        return std::make_unique<LocalDerivatives>(problem);
    }

    RateSplit split(Problem& problem, NodeId rate, const Species& /*species*/, LinearTerms /*taken*/) const override {
        return {{}, problem.graph.number(0), rate};
    }

    std::optional<std::string> find_ill_posed(Problem& problem, const RateSplit& split,
                                              std::size_t species) const override {
        const NodeId own = problem.species[species].value;
        const int order = derivative_order(problem.graph, split.remainder, own);
        const NodeId damping = greatest_coefficient(problem, split.remainder, own, std::max(order, 1), false).id;
        if (order % 2 == 0 && problem.graph[damping].is_constant() && problem.graph[damping].value < 0) return "this";
        return std::nullopt;
    }

    /// A wall is a flux in the species' own rate, or in another's that holds its derivative.
    [[nodiscard]] std::vector<bool> feel_walls(const Problem& problem,
                                               const std::vector<NodeId>& rates) const override {
        std::vector<bool> feels(rates.size());
        for (std::size_t s = 0; s < rates.size(); ++s) {
            const auto differentiates = [&](NodeId rate) {
                return derivative_order(problem.graph, rate, problem.species[s].value) > 0;
            };
            feels[s] = problem.graph[rates[s]].has_derivative() || std::ranges::any_of(rates, differentiates);
        }
        return feels;
    }

    [[nodiscard]] std::size_t most_subdomains(const Problem& problem) const override {
        return problem.grid.dimensions == 1 ? 1 : Decomposition{problem.grid}.units(problem.grid.dimensions - 1);
    }

    [[nodiscard]] Decomposition decompose(const Problem& problem, std::size_t subdomains,
                                          std::size_t stencil_reach) const override {
        const std::size_t last = subdomains == 1 ? 0 : problem.grid.dimensions - 1,
                          unit = Decomposition::unit_planes(last);
        const std::size_t reach = subdomains == 1 ? 0 : divide_up(std::max<std::size_t>(stencil_reach, 1), unit) * unit;
        return {.grid = problem.grid, .subdomains = subdomains, .halo_axis = last, .reach = reach, .is_by_rows = true};
    }

    Formulas discretise(Planning& planning, const std::vector<NodeId>& formulas) const override {
        Stencils stencils(planning);
        Formulas values;
        for (const NodeId formula : formulas) values.push_back(stencils.plain(formula));
        return values;
    }

    Formulas discretise_rates(Planning& planning, const std::vector<NodeId>& terms) const override {
        Stencils stencils(planning);
        Formulas rates;
        for (std::size_t s = 0; s < terms.size(); ++s)
            rates.push_back(stencils.rate(terms[s], planning.problem.species[s]));
        return rates;
    }

    Preconditioner plan_preconditioner(Planning& planning, const LinearSystem& system,
                                       ProgramBuilder& prepare) const override {
        return plan_multigrid(planning, mixed_form(planning, system), prepare);
    }

    /// Means and integrals weigh each cell by its volume; the kernels pass over the cells outside.
    void plan_observed_fields(Planning& planning, Observation& observation) const override {
        const Problem& problem = planning.problem;
        Graph& graph = planning.plan.graph;
        Stencils stencils(planning);
        ProgramBuilder derived(planning);
        // A flux is smooth where its factors jump, so at() must interpolate it whole.
        const auto is_flux = [](const Node& node) {
            return (node.op == Op::multiply || node.op == Op::divide) && node.has_derivative() &&
                   (node.uses & (uses_position | uses_input)) != 0 && (node.uses & uses_reduction) == 0;
        };
        const auto is_stored = [&](const Node& node) {
            const auto is_recorded = [&](NodeId id) { return graph[id].op == Op::recorded; };
            return is_operator(node.op) || node.op == Op::inside ||
                   (is_flux(node) && std::ranges::none_of(graph.walk({graph.id_of(node)}), is_recorded));
        };
        const auto store = [&](NodeId id) {
            if (graph[id].op != Op::inside) return derived.keep(stencils.plain(id)).id;
            return graph.leaf(Op::input, static_cast<std::uint32_t>(GeometryFields(problem).kind()));
        };
        NodeMap stored;
        const Formula weight = cell_weight(planning);
        NodeMap done;
        const auto is_sum = [](const Node& node) { return node.op == Op::mean || node.op == Op::integral; };
        std::function<NodeId(NodeId)> weighted = [&](NodeId id) {
            const Node node = graph[id];
            const Formula sum =
                (weight * planning.formula(rewrite(graph, node.argument(), is_sum, weighted, done))).call(node.op);
            return (node.op == Op::mean && !weight.is(1) ? sum / weight.call(Op::mean) : sum).id;
        };
        const auto pointwise = [&](NodeId formula) {
            return rewrite(graph, rewrite(graph, formula, is_stored, store, stored), is_sum, weighted, done);
        };
        take_formulas(problem, pointwise, observation);
        for (const NamedFormula& field : problem.spectra)
            observation.spectra.push_back(
                inside_shape(planning, planning.formula(pointwise(field.formula)), zero(graph)).id);
        observation.are_spectra_values = true;
        if (problem.shape) observation.kind = store(graph.leaf(Op::inside));
        if (problem.shape) observation.in_plan[graph.leaf(Op::inside)] = observation.kind;
        observation.derived = derived.plan();
    }

    [[nodiscard]] Samples resample(Samples field, const Problem& problem, const Species& /*species*/) const override {
        return interpolate_locally(field, problem);
    }

    [[nodiscard]] double spread_rounding(const Grid& /*grid*/) const override { return 0; }
};

}  // namespace

const Discretisation& local_discretisation() {
    static const Local local;
    return local;
}

}  // namespace dapple
