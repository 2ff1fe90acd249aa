#pragma once

#include <complex>

#include "solver/model/problem.hpp"

namespace dapple {

using Wavevector = std::array<double, 3>;

/// The Fourier transform of a convolve() kernel as the solver samples it, at the box's modes and between them.
class KernelTransform {
public:
    /// Throws InputError for a kernel that is not finite.
    KernelTransform(const Graph& graph, const Grid& grid, NodeId kernel);

    std::complex<double> operator()(const Wavevector& k) const;
    /// The integral of |kernel|, which bounds the transform and scales its rounding.
    [[nodiscard]] double bound() const { return bound_; }

    /// The share of the bound by which it may err.
    [[nodiscard]] double accuracy() const { return is_exact_ ? 1e-10 : 1e-3; }

private:
    struct Lattice {
        std::array<double, 3> first, spacing;
        Index3 counts;
        std::vector<double> weights;  ///< y fastest, then x.
        std::vector<double> along_x;  ///< Summed over y and z.
    };

    std::vector<Lattice> lattices_;
    double bound_ = 0;
    bool is_exact_ = true;
};

}  // namespace dapple
