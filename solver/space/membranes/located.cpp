// The discretisation of a model with compartments or surface species. It reads equations as the local methods do.
#include <algorithm>
#include "solver/model/membranes/resampling.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/space/discretisation.hpp"
#include "solver/space/membranes/located_outputs.hpp"
#include "solver/space/membranes/located_stencils.hpp"
#include "solver/space/mixed_terms.hpp"

namespace dapple {
namespace {

class Located final : public Discretisation {
public:
    [[nodiscard]] std::unique_ptr<DerivativeReader> derivative_reader(Problem& problem) const override {
        return local_.derivative_reader(problem);
    }

    RateSplit split(Problem& problem, NodeId rate, const Species& species, LinearTerms taken) const override {
        return local_.split(problem, rate, species, taken);
    }

    std::optional<std::string> find_ill_posed(Problem& problem, const RateSplit& split,
                                              std::size_t species) const override {
        return local_.find_ill_posed(problem, split, species);
    }

    [[nodiscard]] std::vector<bool> feel_walls(const Problem& problem,
                                               const std::vector<NodeId>& rates) const override {
        return local_.feel_walls(problem, rates);
    }

    [[nodiscard]] std::size_t most_subdomains(const Problem& problem) const override {
        return local_.most_subdomains(problem);
    }

    [[nodiscard]] Decomposition decompose(const Problem& problem, std::size_t subdomains,
                                          std::size_t stencil_reach) const override {
        return local_.decompose(problem, subdomains, stencil_reach);
    }

    Formulas discretise(Planning& planning, const std::vector<NodeId>& formulas) const override {
        LocatedStencils stencils(planning);
        Formulas values;
        for (const NodeId formula : formulas) values.push_back(stencils.plain(formula));
        return values;
    }

    Formulas discretise_rates(Planning& planning, const std::vector<NodeId>& terms) const override {
        LocatedStencils stencils(planning);
        Formulas rates;
        for (std::size_t s = 0; s < terms.size(); ++s)
            rates.push_back(stencils.rate(terms[s], planning.problem.species[s]));
        return rates;
    }

    // Where a species is absent its row is a trace of the identity, so that no block is singular and no coarse cell
    // feels it.
    Preconditioner plan_preconditioner(Planning& planning, const LinearSystem& system,
                                       ProgramBuilder& prepare) const override {
        const Formula none = zero(planning.plan.graph), trace = none.number(1e-12);
        const MixedTerms split(planning, system);
        LocatedStencils stencils(planning, split.wider, true);
        const auto padded = [&](const Species& species) {
            return where_it_lives(planning, species, weight_in(planning, species.location), trace);
        };
        MixedSystem mixed{system, {}, {}};
        Formulas capacities;
        for (std::size_t i = 0; i < system.species.size(); ++i) {
            const Species& species = split.wider.species[system.species[i]];
            mixed.system.functions[i] = where_it_lives(planning, species, stencils.rate(split.terms[i], species),
                                                       species.is_algebraic ? -system.unknowns[i] : none);
            mixed.capacities.push_back(padded(species));
            capacities.push_back(weight_in(planning, species.location));
        }
        for (std::size_t part = 0; part < split.parts.size(); ++part)
            add_inner_part(mixed, split.species_of(part), stencils.plain(split.parts[part]),
                           padded(split.species_of(part)));
        Preconditioner preconditioner = plan_multigrid(planning, mixed, prepare);
        preconditioner.capacities = capacities;
        return preconditioner;
    }

    void plan_observed_fields(Planning& planning, Observation& observation) const override {
        plan_located_outputs(planning, observation);
    }

    [[nodiscard]] Samples resample(Samples field, const Problem& problem, const Species& species) const override {
        return resample_in_location(field, field.points(), problem, species.location);
    }

    [[nodiscard]] double spread_rounding(const Grid& grid) const override { return local_.spread_rounding(grid); }

private:
    const Discretisation& local_ = local_discretisation();
};

}  // namespace

const Discretisation& located_discretisation() {
    static const Located discretisation;
    return discretisation;
}

}  // namespace dapple
