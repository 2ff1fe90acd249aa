#include "solver/analysis/kernel_transform.hpp"

#include <numbers>
#include <numeric>

#include "solver/model/spectral/kernel_quadrature.hpp"

namespace dapple {

KernelTransform::KernelTransform(const Graph& graph, const Grid& grid, NodeId kernel) {
    const std::shared_ptr<const KernelQuadrature> quadrature = kernel_quadrature(graph, grid, kernel);
    bound_ = quadrature->magnitude;
    is_exact_ = quadrature->is_exact;
    for (const auto& [level, first, weights] : quadrature->lattices) {
        Lattice& own = lattices_.emplace_back(
            Lattice{{}, {}, swap_x_and_y(weights.points()), weights.read({{}, weights.points()}), {}});
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
            own.spacing.at(axis) = std::ldexp(grid.spacing(axis), level);
            own.first.at(axis) = own.spacing.at(axis) * static_cast<double>(first.at(axis));
        }
        own.along_x.resize(own.counts[0]);
        for (std::size_t i = 0; i < own.weights.size(); ++i)
            own.along_x[i / own.counts[1] % own.counts[0]] += own.weights[i];
    }
}

std::complex<double> KernelTransform::operator()(const Wavevector& k) const {
    std::complex<double> sum;
    for (const Lattice& lattice : lattices_) {
        std::array<std::vector<std::complex<double>>, 3> phases;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double angle = k.at(axis) * lattice.spacing.at(axis);
            if (std::abs(angle) > std::numbers::pi * (1 + 1e-12)) break;
            // A product is cheaper than a sine, and a sine now and then keeps its rounding from growing.
            constexpr std::size_t run = 32;
            const std::complex<double> turn = std::polar(1.0, -angle);
            auto& own = phases.at(axis);
            for (std::size_t j = 0; j < lattice.counts.at(axis); ++j) {
                own.push_back(j % run != 0 ? own.back() * turn
                                           : std::polar(1.0, -k.at(axis) * lattice.first.at(axis) -
                                                                 angle * static_cast<double>(j)));
            }
        }
        if (phases[2].empty()) continue;
        if (k[1] == 0 && k[2] == 0) {
            sum = std::inner_product(phases[0].begin(), phases[0].end(), lattice.along_x.begin(), sum);
            continue;
        }
        const double* row = lattice.weights.data();
        for (const std::complex<double> z : phases[2]) {
            for (const std::complex<double> x : phases[0]) {
                sum += z * x * std::inner_product(phases[1].begin(), phases[1].end(), row, std::complex<double>{});
                row += phases[1].size();
            }
        }
    }
    return sum;
}

}  // namespace dapple
