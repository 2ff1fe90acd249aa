#pragma once

#include "solver/coefficients/coefficients.hpp"
#include "solver/opencl/kernel.hpp"

namespace dapple {

/// Computes the plan's mode tables on one device, where they suit that; see kernels/stages/weights.cl.
class WeightKernel {
public:
    WeightKernel(Context& context, const Problem& problem, const Plan& plan);

    /// Into the context's present set. The first time, it checks some entries against the host's, and may throw
    /// UnfitDevice.
    void fill(std::size_t number, Coefficients& coefficients, std::size_t subdomain);

private:
    [[nodiscard]] std::vector<double> recipe(const ModeTables& tables, Coefficients& coefficients,
                                             const Box& box) const;
    void check(const ModeTables& tables, Coefficients& coefficients, std::size_t subdomain) const;

    Context& context_;
    const Problem& problem_;
    const Plan& plan_;
    std::map<std::size_t, Kernel> kernels_;  ///< By the size of a block.
    std::set<std::size_t> checked_;
};

}  // namespace dapple
