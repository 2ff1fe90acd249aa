#pragma once

#include <memory>
#include "solver/linear/linear_system.hpp"
#include "solver/model/equations/derivative_reader.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/histories.hpp"

namespace dapple {

/// All that differs between the spectral method and the local ones, from the meaning of a formula to its passes.
class Discretisation {
public:
    virtual ~Discretisation() = default;

    // Equations. The species' walls must be known.

    [[nodiscard]] virtual std::unique_ptr<DerivativeReader> derivative_reader(Problem& problem) const = 0;
    /// Takes the terms out of a rate that the method can integrate exactly. Throws TermError.
    virtual RateSplit split(Problem& problem, NodeId rate, const Species& species, LinearTerms taken) const = 0;
    /// What makes a species' finest modes grow, whatever the grid, in words.
    virtual std::optional<std::string> find_ill_posed(Problem& problem, const RateSplit& split,
                                                      std::size_t species) const = 0;
    /// By species, whether a value at its walls would act on it.
    [[nodiscard]] virtual std::vector<bool> feel_walls(const Problem& problem,
                                                       const std::vector<NodeId>& rates) const = 0;

    // Plans.

    [[nodiscard]] virtual std::size_t most_subdomains(const Problem& problem) const = 0;
    /// Into at most that many. `stencil_reach` is in planes.
    [[nodiscard]] virtual Decomposition decompose(const Problem& problem, std::size_t subdomains,
                                                  std::size_t stencil_reach) const = 0;
    /// The values at the points of formulas whose derivatives are plain, for a ProgramBuilder.
    virtual Formulas discretise(Planning& planning, const std::vector<NodeId>& formulas) const = 0;
    /// The same for terms of each species' rate, with what its walls do.
    virtual Formulas discretise_rates(Planning& planning, const std::vector<NodeId>& terms) const = 0;
    virtual Preconditioner plan_preconditioner(Planning& planning, const LinearSystem& system,
                                               ProgramBuilder& prepare) const = 0;
    /// Makes the outputs' formulas pointwise, and plans what they need computed first.
    virtual void plan_observed_fields(Planning& planning, Observation& observation) const = 0;

    // Fields on the host.

    /// A species on the problem's grid, from one with other point counts in the same box.
    [[nodiscard]] virtual Samples resample(Samples field, const Problem& problem, const Species& species) const = 0;
    /// The units in the last place by which a derivative may round, of the largest value anywhere in the field.
    [[nodiscard]] virtual double spread_rounding(const Grid& grid) const = 0;
};

const Discretisation& spectral_discretisation();
const Discretisation& local_discretisation();
const Discretisation& located_discretisation();

inline const Discretisation& discretisation_of(const Problem& problem) {
    if (problem.has_locations()) return located_discretisation();
    return problem.numerics.method == Method::spectral ? spectral_discretisation() : local_discretisation();
}

}  // namespace dapple
