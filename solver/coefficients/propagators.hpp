#pragma once

#include "solver/coefficients/coefficients.hpp"
#include "solver/model/spectral/taper.hpp"
#include "solver/plan/fft/padded_propagator.hpp"

namespace dapple {

/// What strang's linear step adds to each mode along one axis: exp(the integral of the symbol over the step) - 1.
class Propagators {
public:
    /// All must outlive it. It takes the parameters' values as they are now.
    Propagators(const Problem& problem, const Plan& plan, const Coefficients& coefficients, const Pass& pass);

    /// The integral of a coefficient over a step.
    using Integrals = std::function<double(NodeId)>;

    /// Without integrals, the coefficients are taken at the start of the run.
    [[nodiscard]] Propagator of_species(std::size_t species, const Integrals& integrals = {}) const;
    /// As the pass reads them: [diffusing species][place].
    [[nodiscard]] std::vector<double> table(const Integrals& integrals = {}) const;

private:
    struct Symbol {
        ComplexLine constant;
        std::vector<std::pair<NodeId, ComplexLine>> timed;  ///< Each with its coefficient.
    };

    const Problem& problem_;
    const Coefficients& coefficients_;
    const AxisDiffusion& diffusion_;
    std::size_t length_;
    std::vector<std::size_t> modes_;  ///< In each place of the transform.
    std::size_t transform_length_;
    std::vector<Symbol> symbols_;  ///< By species.
    ComplexLine mirror_phases_;    ///< Between walls.
    std::optional<Taper> taper_;
};

}  // namespace dapple
