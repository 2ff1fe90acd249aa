#pragma once

#include <memory>

#include "solver/model/host/host_field.hpp"
#include "solver/model/spectral/cubature.hpp"

// The kernel of a convolve() as weights on lattices of offsets. Their sum times exp(-i k.r) is its Fourier transform,
// so the grid of the species plays no part in its accuracy.
//
// One lattice spans a kernel of one scale. One with a long tail is divided by smooth windows among lattices that grow
// coarser outwards. A kernel that does not decay is cut at half the box.
namespace dapple {

constexpr Index3 swap_x_and_y(const Index3& index) { return {index[1], index[0], index[2]}; }

/// Weights at the offsets index * 2^level spacings of the grid, from index `first` on. They hold for the waves that
/// their lattice resolves, and add nothing to shorter ones.
struct KernelLattice {
    int level = 0;
    LatticeIndex first{};
    HostField<double> weights;  ///< With x and y swapped, as in tables of modes.
};

struct KernelQuadrature {
    std::vector<KernelLattice> lattices;
    double magnitude = 0;   ///< The integral of |kernel|.
    bool is_exact = false;  ///< To about 1e-10, as for any smooth kernel. Others err by up to 1e-3 of the magnitude.
};

/// Throws InputError for a kernel that has no finite integral.
std::shared_ptr<const KernelQuadrature> kernel_quadrature(const Graph& graph, const Grid& grid, NodeId kernel);

}  // namespace dapple
